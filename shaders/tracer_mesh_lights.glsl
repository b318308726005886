// Glowing triangles, the file's lamps, and the lamp at the eye. app/tracer/mesh/lights.py fills the tables.

uniform isamplerBuffer light_slots;  // each light fills a share of them: a triangle's entry, or -1 - a lamp's number
uniform samplerBuffer lamps;  // position, is a sun; axis, cosine where its cone ends; intensity, the cone's sharpness; chance
uniform float mesh_chance;    // of being the sampled light
uniform float eye_lamp;       // its intensity

// The density, per solid angle, with which the mesh's sampling gives this ray.
float triangle_density(Spot spot, vec3 direction, float reach) {
    return spot.chance * reach * reach / max(spot.area * abs(dot(spot.normal, direction)), 1e-30);
}

LightSample from_point(vec3 position, vec3 intensity, vec3 origin) {
    float reach = distance(position, origin);
    return LightSample((position - origin) / reach, reach, -1, intensity / (reach * reach), 1.0, true);
}

LightSample sample_lamp(int lamp, vec3 origin) {
    vec4 place = texelFetch(lamps, 4 * lamp), axis = texelFetch(lamps, 4 * lamp + 1), intensity = texelFetch(lamps, 4 * lamp + 2);
    LightSample light = from_point(place.xyz, intensity.rgb, origin);
    float cone = clamp((-dot(light.direction, axis.xyz) - axis.w) * intensity.w, 0.0, 1.0);
    light.radiance *= cone * cone;
    if (place.w > 0.0) light = LightSample(-axis.xyz, FAR, -1, intensity.rgb, 1.0, true);
    light.density = texelFetch(lamps, 4 * lamp + 3).x;
    return light;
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

LightSample sample_mesh_light(vec3 origin, vec2 u) {
    int count = textureSize(light_slots), slot = texelFetch(light_slots, min(int(u.x * float(count)), count - 1)).x;
    LightSample light = sample_triangle(slot, origin, vec2(next_1d(), u.y));
#if HAS_LAMPS
    if (slot < 0) light = sample_lamp(-1 - slot, origin);
#endif
    return light;
}
