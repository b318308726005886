// Scattering, in the frame of the normal: z is up, and both directions leave the surface.

vec3 fresnel_schlick(vec3 head_on, vec3 grazing, float cosine) {
    float m = clamp(1.0 - cosine, 0.0, 1.0);
    return mix(head_on, grazing, m * m * m * m * m);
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

// The BSDF times the cosine, and the density with which scatter() picks `wi`. Not for glass.
vec4 reflection(Material m, vec3 wo, vec3 wi) {
    if (wi.z <= 0.0) return vec4(0.0);
    vec3 h = normalize(wo + wi);
    float glossy_density = ggx_density(h, m.alpha) * ggx_unmasked(wo, m.alpha) / (4.0 * wo.z);
    vec3 glossy = fresnel_schlick(m.head_on, m.grazing, dot(wo, h)) * glossy_density * ggx_unmasked(wi, m.alpha);
    return vec4(glossy + m.diffuse * (wi.z / PI), mix(wi.z / PI, glossy_density, m.glossy_chance));
}

// Picks `wi`. Returns its weight and its density, which is 0 for glass: light sampling never finds those paths.
vec4 scatter(Material m, vec3 wo, bool is_inside, vec2 u, out vec3 wi) {
    float chance = m.kind == GLASS ? 1.0 : m.glossy_chance;
    bool is_glossy = u.x < chance;
    float height = is_glossy ? u.x / chance : (u.x - chance) / (1.0 - chance);
    vec2 around = on_circle(u.y);
    vec3 h = ggx_visible_normal(wo, m.alpha, height, around);
    wi = is_glossy ? reflect(-wo, h) : vec3(sqrt(height) * around, sqrt(max(1.0 - height, 0.0)));
    float choice = next_1d();
    if (m.kind == GLASS) {
        float eta = is_inside && !m.is_sheet ? 1.0 / m.ior : m.ior;
        bool passes = choice >= fresnel_dielectric(dot(wo, h), eta);
        if (passes) wi = m.is_sheet ? vec3(wi.xy, -wi.z) : refract(-wo, h, 1.0 / eta);
        if (passes != (wi.z < 0.0)) return vec4(0.0);
        vec3 tint = m.is_sheet ? m.color : sqrt(m.color);
        return vec4((passes ? tint : vec3(1.0)) * ggx_unmasked(wi, m.alpha), 0.0);
    }
    vec4 value = reflection(m, wo, wi);
    return vec4(value.rgb / max(value.w, 1e-12), value.w);
}
