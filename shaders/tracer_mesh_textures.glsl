// What lies at a point of a triangle, and whether a ray passes there. app/tracer/mesh/materials.py fills the table.

const int COLOR_ROW = 0, PASSAGE_ROW = 1, EMISSION_ROW = 2, FINISH_ROW = 3, ABSORPTION_ROW = 4, SPECULAR_ROW = 5;
const int COLOR_MAP = 6, FINISH_MAP = 9, NORMAL_MAP = 12, EMISSION_MAP = 15, TRANSMISSION_MAP = 18, MATERIAL_ROWS = 21;
const int REPEAT = 0, CLAMP = 1, MIRROR = 2;
const int MOST_LAYERS = 64;  // of leaves or panes that one ray passes

uniform samplerBuffer mesh_materials, uvs, colors;
uniform sampler2D atlas;

struct Spot {
    mat3 corners;
    vec3 weights;
    vec3 normal;  // the triangle's own
    float area;
    int first_row, first_corner;  // in the table of materials, and in those of corners
    float chance;                 // of being the mesh's sampled light
    bool may_pass;
    mat3x4 uvs;  // both sets, at each corner
};

Spot spot_of(Hit hit) {
    int texel = 3 * max(hit.entry, 0);
    uvec4 a = texelFetch(tree, texel), b = texelFetch(tree, texel + 1), c = texelFetch(tree, texel + 2);
    mat3 corners = corners_of(a, b, c);
    vec3 across = cross(corners[1] - corners[0], corners[2] - corners[0]);
    vec3 weights = vec3(1.0 - hit.weights.x - hit.weights.y, hit.weights);
    int first = 3 * int(c.w & (MAY_PASS - 1u));
    mat3x4 coordinates = mat3x4(0.0);
#if HAS_UVS
    coordinates = mat3x4(texelFetch(uvs, first), texelFetch(uvs, first + 1), texelFetch(uvs, first + 2));
#endif
    return Spot(
        corners, weights, normalize(across), 0.5 * length(across), MATERIAL_ROWS * int(a.w), first,
        uintBitsToFloat(b.w), (c.w & MAY_PASS) != 0u, coordinates);
}

vec3 along_edges(Spot spot, vec2 shares) {
    return shares.x * (spot.corners[1] - spot.corners[0]) + shares.y * (spot.corners[2] - spot.corners[0]);
}

vec3 position_of(Spot spot) {
    return spot.corners[0] + along_edges(spot, spot.weights.yz);
}

// Past the rounding of that position. It goes by each axis, so a vast floor is left as closely as a small one.
float lift_from(Spot spot) {
    vec3 size = max(abs(spot.corners[0]), max(abs(spot.corners[1]), abs(spot.corners[2])));
    return dot(size, 4e-6 * abs(spot.normal) + 1e-8);
}

vec4 material_row(Spot spot, int row) {
    return texelFetch(mesh_materials, spot.first_row + row);
}

float wrapped(float x, int wrap, float texels) {
    if (wrap == REPEAT) return fract(x) * texels;
    return clamp((wrap == MIRROR ? 1.0 - abs(1.0 - mod(x, 2.0)) : x) * texels, 0.5, texels - 0.5);
}

// White where the material has no such map.
vec4 map_at(Spot spot, int map) {
    vec4 place = material_row(spot, map), across = material_row(spot, map + 1), down = material_row(spot, map + 2);
    vec4 both = spot.uvs * spot.weights;
    int flags = int(across.w), wraps = int(down.w);
    vec3 uv = vec3((flags & 1) == 0 ? both.xy : both.zw, 1.0);
    vec2 texel = vec2(wrapped(dot(across.xyz, uv), wraps & 3, place.z),
                      wrapped(dot(down.xyz, uv), wraps >> 2, place.w));
    if ((flags & 2) != 0) texel = floor(texel) + 0.5;
    vec4 value = textureLod(atlas, (place.xy + texel) / vec2(textureSize(atlas, 0)), 0.0);
    return place.z > 0.0 ? value : vec4(1.0);
}

vec4 srgb_map_at(Spot spot, int map) {
    vec4 value = map_at(spot, map);
    return vec4(srgb_decode(value.rgb), value.a);
}

// The base colour, and how much of the surface is there.
vec4 color_at(Spot spot) {
    vec4 color = material_row(spot, COLOR_ROW);
#if HAS_COLOR_MAP
    color *= srgb_map_at(spot, COLOR_MAP);
#endif
#if HAS_COLORS
    int first = spot.first_corner;
    mat3x4 painted = mat3x4(texelFetch(colors, first), texelFetch(colors, first + 1), texelFetch(colors, first + 2));
    color *= painted * spot.weights;
#endif
    float cutoff = material_row(spot, PASSAGE_ROW).x;
    return vec4(color.rgb, cutoff < 0.0 ? color.a : float(cutoff == 0.0 || color.a >= cutoff));
}

// Towards where a ray in this direction comes from.
vec3 emission_at(Spot spot, vec3 direction) {
    vec4 emission = material_row(spot, EMISSION_ROW);
#if HAS_EMISSION_MAP
    emission.rgb *= srgb_map_at(spot, EMISSION_MAP).rgb;
#endif
    return emission.w > 0.0 || dot(spot.normal, direction) < 0.0 ? emission.rgb : vec3(0.0);
}

struct Passage {
    vec3 light;    // that goes straight on, through a hole or a clear sheet
    float chance;  // of a ray's doing so
    float mirror;  // the chance of its being reflected by the sheet
};

Passage passage_at(Hit hit, vec3 direction, bool crosses_solids) {
    Spot spot = spot_of(hit);
    vec4 color = color_at(spot), passage = material_row(spot, PASSAGE_ROW);
    bool is_solid = passage.z > 0.0;
    float clear = is_solid && !crosses_solids ? 0.0 : color.a * passage.y;
    float mirror = clear * fresnel_dielectric(abs(dot(spot.normal, direction)), passage.w);
    vec3 tint = is_solid ? sqrt(color.rgb) : color.rgb;
    float hole = 1.0 - color.a, crossing = clear - mirror;
    return Passage(hole + crossing * tint, spot.may_pass ? hole + crossing : 0.0, mirror);
}

// Where a ray ends, with `choice`, from 0 to 1, deciding at all that it may pass.
Hit first_surface(vec3 origin, vec3 direction, float reach, float choice, inout vec3 throughput, out bool is_mirrored) {
    Hit hit = NO_HIT;
    is_mirrored = false;
#if HAS_PASSAGES
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
        hit = next_triangle(origin, direction, hit, reach, false);
        if (hit.entry < 0) break;
        Passage passage = passage_at(hit, direction, false);
        if (choice >= passage.chance) {
            is_mirrored = choice < passage.chance + passage.mirror;
            break;
        }
        choice /= passage.chance;
        throughput *= passage.light / passage.chance;
    }
    return hit;
#else
    return next_triangle(origin, direction, hit, reach, false);
#endif
}

// The share of a light's radiance that gets through.
vec3 through_mesh(vec3 origin, vec3 direction, float reach, bool crosses_solids) {
#if HAS_PASSAGES
    Hit hit = NO_HIT;
    vec3 share = vec3(1.0);
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
        hit = next_triangle(origin, direction, hit, reach, true);
        if (hit.entry < 0) break;
        Passage passage = passage_at(hit, direction, crosses_solids);
        share *= passage.light;
        if (passage.chance <= 0.0) break;
    }
    return hit.entry < 0 ? share : vec3(0.0);
#else
    return vec3(next_triangle(origin, direction, NO_HIT, reach, true).entry < 0);
#endif
}
