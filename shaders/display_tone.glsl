// Stored values to display values, at the picture's own size. It runs only when the picture or its tone changes.
// The numbers are those of Coloring and Channel in app/state/view.py.
const int LIGHT = 0, DATA = 1, RANGE = 2, DIFFERENCE = 3, HEAT = 4;
const int RGB = 0, ALPHA = 4, LUMINANCE = 5;
const vec3 LUMINANCE_WEIGHTS = vec3(0.212671, 0.715160, 0.072169);
const vec3 FAULT_COLOR = vec3(1.0, 0.0, 1.0);
const vec3 GUTTER_COLOR = vec3(0.055, 0.06, 0.07);
const vec3 HEAT_RAMP[5] = vec3[](
    vec3(0.0, 0.0, 0.02), vec3(0.3, 0.08, 0.5), vec3(0.74, 0.2, 0.46), vec3(0.99, 0.56, 0.34), vec3(1.0, 0.99, 0.76));
// A colour every two stops from 1/256 to 16. Green is 1/4, and yellow is where a plain display clips.
const vec3 STOPS_RAMP[7] = vec3[](
    vec3(0.08, 0.0, 0.2), vec3(0.1, 0.2, 0.9), vec3(0.0, 0.75, 0.85), vec3(0.1, 0.8, 0.2), vec3(1.0, 0.9, 0.0),
    vec3(0.95, 0.1, 0.05), vec3(1.0));

uniform sampler2D picture, other, alpha, faults;
#ifdef PLAIN
// Software GL runs both sides of a branch on a uniform, so the usual case has a program of its own.
const int mode = LIGHT, channel = RGB;
const bool is_srgb = false, other_is_srgb = false, has_alpha = false, has_faults = false, false_color = false;
const float gamma = 1.0, middle = 0.0, extent = 2.0;
#else
uniform int mode, channel;
uniform bool is_srgb, other_is_srgb, has_alpha, has_faults, false_color;
uniform float gamma, middle, extent;  // the last two are of the values that RANGE shows
#endif
uniform float gain, offset;
uniform vec3 primaries[3], other_primaries[3];  // the rows of a matrix to Rec.709

out vec4 shown;

vec3 light(sampler2D image, ivec2 pixel, bool is_encoded, vec3 rows[3]) {
    vec3 stored = texelFetch(image, pixel, 0).rgb;
    stored = clamp(mix(stored, vec3(0.0), isnan(stored)), -1e20, 1e20);
    return (is_encoded ? srgb_decode(stored) : stored) * mat3(rows[0], rows[1], rows[2]);
}

vec3 heat(float value) {
    float place = clamp(value, 0.0, 1.0) * 4.0;
    int below = min(int(place), 3);
    return value < 0.0 ? GUTTER_COLOR : mix(HEAT_RAMP[below], HEAT_RAMP[below + 1], place - float(below));
}

vec3 stops(vec3 exposed) {
    float place = clamp(log2(max(dot(exposed, LUMINANCE_WEIGHTS), 1e-9)) / 2.0 + 4.0, 0.0, 6.0);
    int below = min(int(place), 5);
    return mix(STOPS_RAMP[below], STOPS_RAMP[below + 1], place - float(below));
}

vec3 viewed(vec3 exposed) {
#ifdef HAS_VIEW_TRANSFORM
    if (channel != ALPHA) return view_transform(vec4(clamp(exposed, -65504.0, 65504.0), 1.0)).rgb;
#endif
    return srgb_encode(exposed);
}

vec3 isolated(vec3 value, float coverage) {
    if (channel == RGB) return value;
    return vec3(channel == ALPHA ? coverage : channel == LUMINANCE ? dot(value, LUMINANCE_WEIGHTS) : value[max(channel - 1, 0)]);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec3 value = light(picture, pixel, is_srgb, primaries);
    float coverage = has_alpha ? texelFetch(alpha, pixel, 0).r : 1.0;
    vec3 rgb;
    if (mode == HEAT) {
        rgb = heat(value.r);
    } else {
        if (mode == DIFFERENCE) value = abs(value - light(other, pixel, other_is_srgb, other_primaries));
        value = isolated(value, coverage);
        if (mode == RANGE) value = (value - middle) / extent;
        value *= gain;
        if (mode == RANGE) {
            rgb = value + 0.5 + offset;
        } else {
            if (mode != DIFFERENCE) value += offset;
            rgb = false_color ? stops(value) : viewed(value);
        }
        if (gamma != 1.0 && !false_color) rgb = pow(clamp(rgb, 0.0, 1.0), vec3(1.0 / gamma));
    }
    shown = vec4(rgb, channel == RGB && !false_color ? coverage : 1.0);
    if (has_faults && texelFetch(faults, pixel, 0).r > 0.0) {
        shown = vec4(FAULT_COLOR, 1.0);
    }
}
