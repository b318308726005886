// Puts a toned picture on the screen. This runs for every pixel of the canvas, so by default it is one fetch.
in vec2 uv;

uniform sampler2D toned;
uniform vec4 uv_box;  // corner and extent, in the picture, of what the viewport shows
uniform float square_px;

out vec4 shown;

#ifdef CUBIC_AXIS
uniform float texels;  // along that axis

// Catmull-Rom along one axis: two such passes take a third of the fetches of one over both.
vec4 fetched(vec2 at) {
    float place = at[CUBIC_AXIS] * texels - 0.5, f = fract(place), g = 1.0 - f;
    vec2 step = vec2(CUBIC_AXIS == 0, CUBIC_AXIS == 1) / texels;
    at[CUBIC_AXIS] = (floor(place) + 0.5) / texels;
    return -0.5 * f * g * (g * texture(toned, at - step) + f * texture(toned, at + 2.0 * step))
        + (1.0 + f * f * (1.5 * f - 2.5)) * texture(toned, at)
        + (1.0 + g * g * (1.5 * g - 2.5)) * texture(toned, at + step);
}
#else
vec4 fetched(vec2 at) {
    return texture(toned, at);
}
#endif

void main() {
    vec4 texel = fetched(uv_box.xy + uv * uv_box.zw);
#ifdef CHECKERBOARD
    // The colour is premultiplied: light at zero alpha still adds, and the sum is taken in linear light.
    ivec2 square = ivec2(gl_FragCoord.xy / square_px);
    float behind = ((square.x + square.y) & 1) == 0 ? 0.05 : 0.1;
    shown = vec4(srgb_encode(srgb_decode(texel.rgb) + (1.0 - texel.a) * behind), 1.0);
#else
    shown = vec4(texel.rgb, 1.0);
#endif
}
