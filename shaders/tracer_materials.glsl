// Solid textures, and scattering in the frame of the normal: z is up, and both directions leave the surface.

const int DIFFUSE = 0, PLASTIC = 1, METAL = 2, GLASS = 3, LIGHT = 4;
const int PLAIN = 0, CHECKS = 1, STRIPES = 2, BRICKS = 3, CLOUDS = 4, MARBLE = 5, WOOD = 6;

uniform vec4 materials[3 * SHAPE_COUNT];  // colour, kind; second colour, pattern; roughness, frequency, bump, index

struct Material {
    int kind;
    vec3 color;
    float alpha;
    float ior;
    vec3 tilt;  // added to the normal
};

// Smooth, without a period, and far cheaper on software GL than lattice noise.
vec3 waves(vec3 p) {
    vec3 ramp = abs(fract(p) * 2.0 - 1.0);
    return ramp * ramp * (6.0 - 4.0 * ramp) - 1.0;
}

vec3 turbulence(vec3 p) {
    const mat3 TURN = mat3(0.0, 0.8, 0.6, -0.8, 0.36, -0.48, -0.6, -0.48, 0.64);
    vec3 coarse = waves(TURN * p * 0.37);
    vec3 middle = waves(TURN * (p.zxy * 0.83 + 0.4 * coarse));
    return 0.55 * coarse + 0.3 * middle + 0.15 * waves(TURN * (p.yzx * 2.3 + 0.6 * middle));
}

float cell_shade(vec2 cell) {
    return to_unit(hash(uint(int(cell.x) * 7919 + int(cell.y))));
}

// How much of the second colour shows. `face` is p without the axis that the surface faces.
float pattern_at(int pattern, vec3 p, vec2 face, vec3 noise) {
    if (pattern == CHECKS) return mod(floor(face.x) + floor(face.y), 2.0);
    if (pattern == STRIPES) return step(0.5, fract(p.y + 0.3 * p.x));
    if (pattern == CLOUDS) return clamp(0.5 + 0.9 * (noise.x + noise.y), 0.0, 1.0);
    if (pattern == MARBLE) return 1.0 - smoothstep(0.0, 0.45, abs(waves(vec3(0.2 * (p.x + p.y) + 0.5 * noise.x)).x));
    vec2 board = face * vec2(pattern == WOOD ? 0.125 : 0.4, 1.0);
    board.x += floor(board.y) * (pattern == WOOD ? 0.37 : 0.5);
    vec2 within = fract(board);
    float shade = cell_shade(floor(board));
    if (pattern == BRICKS) return within.x < 0.04 || within.y < 0.1 ? 1.0 : 0.3 * shade + 0.1 * abs(noise.x);
    float grain = waves(vec3(4.0 * face.y + 1.2 * noise.x + 9.0 * shade)).x;
    return within.x < 0.005 || within.y < 0.04 ? 1.0 : 0.12 + 0.5 * shade + 0.12 * grain;
}

// `position` is in the shape's own axes, at the world's scale.
Material material_at(int shape, vec3 position, vec3 facing) {
    vec4 first = materials[3 * shape], second = materials[3 * shape + 1], finish = materials[3 * shape + 2];
    vec3 p = position * finish.y, a = abs(facing);
    vec2 face = a.y >= max(a.x, a.z) ? p.xz : a.x > a.z ? p.zy : p.xy;
    vec3 noise = turbulence(p);
    float blend = int(second.w) == PLAIN ? 0.0 : pattern_at(int(second.w), p, face, noise);
    float alpha = max(finish.x * finish.x, 1e-3);
    return Material(int(first.w), mix(first.rgb, second.rgb, blend), alpha, finish.w, finish.z * noise);
}

float fresnel_dielectric(float cosine, float eta) {
    float refracted_square = 1.0 - (1.0 - cosine * cosine) / (eta * eta);
    if (refracted_square <= 0.0) return 1.0;
    float refracted = sqrt(refracted_square);
    float s = (cosine - eta * refracted) / (cosine + eta * refracted);
    float p = (eta * cosine - refracted) / (eta * cosine + refracted);
    return 0.5 * (s * s + p * p);
}

vec3 fresnel_schlick(vec3 head_on, float cosine) {
    float m = clamp(1.0 - cosine, 0.0, 1.0);
    return mix(head_on, vec3(1.0), m * m * m * m * m);
}

float ggx_density(vec3 h, float alpha) {
    float k = dot(h.xy, h.xy) / (alpha * alpha) + h.z * h.z;
    return 1.0 / (PI * alpha * alpha * k * k);
}

float ggx_unmasked(vec3 w, float alpha) {
    return 2.0 * abs(w.z) / (abs(w.z) + sqrt(w.z * w.z + alpha * alpha * dot(w.xy, w.xy)));
}

// A microfacet normal as seen from `wo`, drawn from a spherical cap.
vec3 ggx_visible_normal(vec3 wo, float alpha, float height, vec2 around) {
    vec3 v = normalize(vec3(wo.xy * alpha, wo.z));
    float z = (1.0 - height) * (1.0 + v.z) - v.z;
    vec3 h = v + vec3(sqrt(max(1.0 - z * z, 0.0)) * around, z);
    return normalize(vec3(h.xy * alpha, max(h.z, 1e-6)));
}

float glossy_chance(Material m, vec3 wo) {
    return m.kind == METAL ? 1.0 : m.kind == PLASTIC ? mix(0.15, 0.9, fresnel_schlick(vec3(0.04), wo.z).x) : 0.0;
}

// The BSDF times the cosine, and the density with which scatter() picks `wi`. Not for glass.
vec4 reflection(Material m, vec3 wo, vec3 wi) {
    if (wi.z <= 0.0) return vec4(0.0);
    vec3 h = normalize(wo + wi);
    float chance = glossy_chance(m, wo);
    float glossy_density = ggx_density(h, m.alpha) * ggx_unmasked(wo, m.alpha) / (4.0 * wo.z);
    vec3 head_on = m.kind == METAL ? m.color : vec3(0.04);
    vec3 glossy = fresnel_schlick(head_on, dot(wo, h)) * glossy_density * ggx_unmasked(wi, m.alpha);
    float under_coat = m.kind == METAL ? 0.0 : 1.0 - fresnel_schlick(head_on, wo.z).x;
    vec3 value = m.kind == DIFFUSE ? m.color * wi.z / PI : glossy + m.color * under_coat * wi.z / PI;
    return vec4(value, mix(wi.z / PI, glossy_density, chance));
}

// Picks `wi`. Returns its weight and its density, which is 0 for glass: light sampling never finds those paths.
vec4 scatter(Material m, vec3 wo, bool is_inside, vec2 u, out vec3 wi) {
    float chance = m.kind == GLASS ? 1.0 : glossy_chance(m, wo);
    bool is_glossy = u.x < chance;
    float height = is_glossy ? u.x / chance : (u.x - chance) / (1.0 - chance);
    vec2 around = on_circle(u.y);
    vec3 h = ggx_visible_normal(wo, m.alpha, height, around);
    wi = is_glossy ? reflect(-wo, h) : vec3(sqrt(height) * around, sqrt(max(1.0 - height, 0.0)));
    float choice = next_1d();
    if (m.kind == GLASS) {
        float eta = is_inside ? 1.0 / m.ior : m.ior;
        bool passes = choice >= fresnel_dielectric(dot(wo, h), eta);
        if (passes) wi = refract(-wo, h, 1.0 / eta);
        if (passes != (wi.z < 0.0)) return vec4(0.0);
        return vec4((passes ? sqrt(m.color) : vec3(1.0)) * ggx_unmasked(wi, m.alpha), 0.0);
    }
    vec4 value = reflection(m, wo, wi);
    return vec4(value.rgb / max(value.w, 1e-12), value.w);
}
