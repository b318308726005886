// Puts a toned picture on the screen. This runs for every pixel of the canvas, so it is one fetch unless CHECKERBOARD is set.
in vec2 uv;

uniform sampler2D toned;
uniform vec4 uv_box;  // corner and extent, in the picture, of what the viewport shows
uniform float square_px;

out vec4 shown;

void main() {
    vec4 texel = texture(toned, uv_box.xy + uv * uv_box.zw);
#ifdef CHECKERBOARD
    // The colour is premultiplied: light at zero alpha still adds, and the sum is taken in linear light.
    ivec2 square = ivec2(gl_FragCoord.xy / square_px);
    float behind = ((square.x + square.y) & 1) == 0 ? 0.05 : 0.1;
    shown = vec4(srgb_encode(srgb_decode(texel.rgb) + (1.0 - texel.a) * behind), 1.0);
#else
    shown = vec4(texel.rgb, 1.0);
#endif
}
