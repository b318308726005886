// Glowing triangles, the file's lamps, and the lamp at the eye. app/tracer/mesh/lights.py fills the tables.

const int MOST_CANDIDATES = 8;

uniform isamplerBuffer light_slots;  // each glowing triangle's entry fills a share, and -1 that of all the lamps
uniform samplerBuffer lamps;  // position, is a sun; axis, cosine where its cone ends; intensity, the cone's sharpness
uniform float lamps_chance;   // their share of the slots
uniform float mesh_chance;    // of being the sampled light
uniform float eye_lamp;       // its irradiance

// The density, per solid angle, with which the mesh's sampling gives this ray.
float triangle_density(Spot spot, vec3 direction, float reach) {
    return spot.chance * reach * reach / max(spot.area * abs(dot(spot.normal, direction)), 1e-30);
}

// It does not fall off, so it suits a room of any size, and a wall close to the eye makes no fireflies.
LightSample from_eye(vec3 eye, vec3 origin) {
    return LightSample(normalize(eye - origin), distance(eye, origin), -1, vec3(eye_lamp), 1.0, true);
}

LightSample from_lamp(int lamp, vec3 origin) {
    vec4 place = texelFetch(lamps, 3 * lamp), axis = texelFetch(lamps, 3 * lamp + 1);
    vec4 intensity = texelFetch(lamps, 3 * lamp + 2);
    if (place.w > 0.0) return LightSample(-axis.xyz, FAR, -1, intensity.rgb, 1.0, true);
    float reach = distance(place.xyz, origin);
    vec3 direction = (place.xyz - origin) / reach;
    float cone = clamp((-dot(direction, axis.xyz) - axis.w) * intensity.w, 0.0, 1.0);
    return LightSample(direction, reach, -1, intensity.rgb * (cone * cone / (reach * reach)), 1.0, true);
}

// Picks one of several lamps by the light that each would bring here, so that a house's other rooms add little noise.
LightSample sample_lamp(vec3 origin, vec3 normal, vec2 u) {
    int count = textureSize(lamps) / 3, candidates = min(count, MOST_CANDIDATES);
    LightSample picked = LightSample(normal, 0.0, -1, vec3(0.0), 0.0, true);
    float total = 0.0;
    for (int i = 0; i < candidates; i++) {
        int lamp = min(int((float(i) + u.x) * (float(count) / float(candidates))), count - 1);
        LightSample light = from_lamp(lamp, origin);
        light.density = largest(light.radiance) * max(dot(light.direction, normal), 0.0);
        total += light.density;
        float share = total > 0.0 ? light.density / total : 0.0;
        if (u.y < share) picked = light;
        u.y = min(u.y < share ? u.y / share : (u.y - share) / (1.0 - share), 0.999999);
    }
    picked.density *= total > 0.0 ? lamps_chance * float(candidates) / (float(count) * total) : 0.0;
    return picked;
}

LightSample sample_triangle(int entry, vec3 origin, vec2 u) {
    float root = sqrt(u.x);
    Spot spot = spot_of(Hit(entry, 0.0, root * vec2(u.y, 1.0 - u.y)));
    vec3 towards = position_of(spot) - origin, direction = normalize(towards);
    vec3 radiance = emission_at(spot, direction);
#if HAS_PASSAGES
    radiance *= color_at(spot).a;
#endif
    // The shadow ray stops short of the triangle.
    float reach = length(towards), short_by = (lift_from(spot) + 1e-5 * reach) / abs(dot(spot.normal, direction));
    return LightSample(direction, reach - short_by, -1, radiance, triangle_density(spot, direction, reach), false);
}

LightSample sample_mesh_light(vec3 origin, vec3 normal, vec2 u) {
    int count = textureSize(light_slots), slot = texelFetch(light_slots, min(int(u.x * float(count)), count - 1)).x;
    u.x = next_1d();
#if HAS_LAMPS
    if (slot < 0) return sample_lamp(origin, normal, u);
#endif
    return sample_triangle(slot, origin, u);
}
