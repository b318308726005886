// Stored values to display values, at the picture's own size. It runs only when the picture or its exposure changes.
// The numbers of the modes are those of Tone in app/viewer/canvas.py.
const int COLOR = 0, DATA = 1, SIGNED = 2, DIFFERENCE = 3, HEAT = 4;
const vec3 FAULT_COLOR = vec3(1.0, 0.0, 1.0);
const vec3 GUTTER_COLOR = vec3(0.055, 0.06, 0.07);
const vec3 HEAT_RAMP[5] = vec3[](
    vec3(0.0, 0.0, 0.02), vec3(0.3, 0.08, 0.5), vec3(0.74, 0.2, 0.46), vec3(0.99, 0.56, 0.34), vec3(1.0, 0.99, 0.76));

uniform sampler2D picture, other, alpha, faults;
uniform int mode;
uniform bool is_srgb, has_alpha, has_faults;
uniform float gain, offset;

out vec4 shown;

vec3 light(sampler2D image, ivec2 pixel) {
    vec3 stored = texelFetch(image, pixel, 0).rgb;
    stored = clamp(mix(stored, vec3(0.0), isnan(stored)), -1e20, 1e20);
    return is_srgb ? srgb_decode(stored) : stored;
}

vec3 heat(float value) {
    float place = clamp(value, 0.0, 1.0) * 4.0;
    int below = min(int(place), 3);
    return value < 0.0 ? GUTTER_COLOR : mix(HEAT_RAMP[below], HEAT_RAMP[below + 1], place - float(below));
}

vec3 viewed(vec3 exposed) {
#ifdef HAS_VIEW_TRANSFORM
    return view_transform(vec4(clamp(exposed, -65504.0, 65504.0), 1.0)).rgb;
#else
    return srgb_encode(exposed);
#endif
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec3 value = light(picture, pixel);
    vec3 rgb;
    if (mode == COLOR) {
        rgb = viewed(value * gain + offset);
    } else if (mode == DATA) {
        rgb = srgb_encode(value * gain + offset);
    } else if (mode == SIGNED) {
        rgb = value * gain * 0.5 + 0.5 + offset;
    } else if (mode == DIFFERENCE) {
        rgb = srgb_encode(abs(value - light(other, pixel)) * gain);
    } else {
        rgb = heat(value.r);
    }
    shown = vec4(rgb, has_alpha ? texelFetch(alpha, pixel, 0).r : 1.0);
    if (has_faults && texelFetch(faults, pixel, 0).r > 0.0) {
        shown = vec4(FAULT_COLOR, 1.0);
    }
}
