// A point of a shape as a surface that scatters, with its solid texture.

const float LIFT = 5e-4;
const int PLAIN = 0, CHECKS = 1, STRIPES = 2, BRICKS = 3, CLOUDS = 4, MARBLE = 5, WOOD = 6;

uniform vec4 materials[3 * SHAPE_SLOTS];  // colour, kind; second colour, pattern; roughness, frequency, bump, index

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

Surface shape_surface(int shape, vec3 position, vec3 direction) {
    Placement place = placement_of(shape);
    vec3 local = position * place.rows + place.offset;
    vec3 facing = local_normal(int(details[shape].x), local), a = abs(facing);
    vec3 outward = normalize(place.rows * facing);
    bool is_inside = dot(outward, direction) > 0.0;
    vec3 geometric = is_inside ? -outward : outward;

    vec4 first = materials[3 * shape], second = materials[3 * shape + 1], finish = materials[3 * shape + 2];
    // Along the shape's own axes, at the world's scale.
    vec3 p = local * vec3(length(place.axes[0]), length(place.axes[1]), length(place.axes[2])) * finish.y;
    vec2 face = a.y >= max(a.x, a.z) ? p.xz : a.x > a.z ? p.zy : p.xy;
    vec3 noise = turbulence(p);
    vec3 shading = facing_normal(normalize(geometric + finish.z * noise), geometric, direction);

    Material m;
    m.kind = int(first.w);
    m.color = mix(first.rgb, second.rgb, int(second.w) == PLAIN ? 0.0 : pattern_at(int(second.w), p, face, noise));
    m.alpha = max(finish.x * finish.x, 1e-3);
    m.ior = finish.w;
    m.is_sheet = false;
    float coat = fresnel_schlick(vec3(0.04), vec3(1.0), max(-dot(shading, direction), 1e-4)).x;
    m.head_on = m.kind == METAL ? m.color : vec3(m.kind == PLASTIC ? 0.04 : 0.0);
    m.grazing = vec3(m.kind != DIFFUSE);
    m.diffuse = m.color * (m.kind == METAL ? 0.0 : m.kind == PLASTIC ? 1.0 - coat : 1.0);
    m.glossy_chance = m.kind == METAL ? 1.0 : m.kind == PLASTIC ? mix(0.15, 0.9, coat) : 0.0;
    return Surface(position, geometric, shading, is_inside, LIFT, m);
}
