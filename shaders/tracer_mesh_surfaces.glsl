// A point of a triangle as a surface that scatters: its normals, and glTF's material.

uniform isamplerBuffer normals;
uniform sampler2D reflectances;

vec3 smooth_normal(Spot spot) {
    int first = spot.first_corner;
    ivec4 a = texelFetch(normals, first), b = texelFetch(normals, first + 1), c = texelFetch(normals, first + 2);
    vec3 sum = mat3(a.xyz, b.xyz, c.xyz) * spot.weights;
    // Some files wind their faces against their normals.
    return dot(sum, sum) > 1.0 ? normalize(dot(sum, spot.normal) < 0.0 ? -sum : sum) : spot.normal;
}

// Red leans towards rising u, and green towards falling v.
vec3 mapped_normal(Spot spot, vec3 normal, float scale) {
    vec3 lean = (2.0 * map_at(spot, NORMAL_MAP).xyz - 1.0) * vec3(scale, scale, 1.0);
    vec4 first = spot.uvs[1] - spot.uvs[0], second = spot.uvs[2] - spot.uvs[0];
    bool is_first_set = (int(material_row(spot, NORMAL_MAP + 1).w) & 1) == 0;
    vec4 steps = is_first_set ? vec4(first.xy, second.xy) : vec4(first.zw, second.zw);
    float handedness = sign(steps.x * steps.w - steps.y * steps.z);
    vec3 along_u = handedness * along_edges(spot, vec2(steps.w, -steps.y));
    vec3 tangent = normalize(along_u - dot(along_u, normal) * normal);
    vec3 mapped = lean.x * tangent - lean.y * handedness * cross(normal, tangent) + lean.z * normal;
    return material_row(spot, NORMAL_MAP).z > 0.0 && dot(mapped, mapped) > 1e-4 ? normalize(mapped) : normal;
}

// `choice`, from 0 to 1, decides between glass and the rest, where the material is partly glass.
Surface mesh_surface(Spot spot, vec3 direction, bool is_mirrored, float choice) {
    vec4 finish = material_row(spot, FINISH_ROW), passage = material_row(spot, PASSAGE_ROW);
    vec3 color = color_at(spot).rgb, normal = smooth_normal(spot);
#if HAS_FINISH_MAP
    finish.xy *= map_at(spot, FINISH_MAP).bg;
#endif
#if HAS_TRANSMISSION_MAP
    finish.z *= map_at(spot, TRANSMISSION_MAP).r;
#endif
#if HAS_NORMAL_MAP
    normal = mapped_normal(spot, normal, finish.w);
#endif
    bool is_inside = dot(spot.normal, direction) > 0.0, is_solid = passage.z > 0.0;
    vec3 geometric = is_inside ? -spot.normal : spot.normal;
    vec3 shading = facing_normal(is_inside ? -normal : normal, geometric, direction);

    float glass = finish.z * (1.0 - finish.x);
    float metallic = is_mirrored ? 1.0 : min(finish.x / max(1.0 - glass, 1e-6), 1.0);
    // A clear sheet has had its turn in first_surface().
    bool is_glass = choice < glass && (is_solid || passage.y == 0.0);
    color = is_mirrored ? vec3(1.0) : color;

    vec2 texels = vec2(textureSize(reflectances, 0)), place = vec2(sqrt(max(-dot(shading, direction), 0.0)), finish.y);
    vec2 reflectance = textureLod(reflectances, (place * (texels - 1.0) + 0.5) / texels, 0.0).xy;
    vec2 specular = material_row(spot, SPECULAR_ROW).xy;
    float coat = dot(specular, reflectance);
    vec3 gain = 1.0 + color * (1.0 / (reflectance.x + reflectance.y) - 1.0);

    Material m;
    m.kind = is_glass ? GLASS : metallic > 0.75 ? METAL : PLASTIC;
    m.color = color;
    m.alpha = max(finish.y * finish.y, 1e-3);
    m.ior = passage.w;
    m.is_sheet = !is_solid;
    m.head_on = mix(vec3(specular.x), color * gain, metallic);
    m.grazing = mix(vec3(specular.y), gain, metallic);
    m.diffuse = color * (1.0 - metallic) * (1.0 - coat);
    float glossy = largest(m.head_on * reflectance.x + m.grazing * reflectance.y);
    m.glossy_chance = glossy > 0.0 ? max(glossy / (glossy + largest(m.diffuse)), 0.15) : 0.0;
    return Surface(position_of(spot), geometric, shading, is_inside, lift_from(spot), m);
}

// The share of light that is left of a ray which has come so far through the inside of solid glass.
vec3 unabsorbed(Spot spot, vec3 direction, float reach) {
    bool was_inside = material_row(spot, PASSAGE_ROW).z > 0.0 && dot(spot.normal, direction) > 0.0;
    return was_inside ? exp(-reach * material_row(spot, ABSORPTION_ROW).rgb) : vec3(1.0);
}
