// Finds the nearest triangle in the hierarchy that app/tracer/mesh/bvh.py builds and describes.

const int MESH = SHAPE_COUNT;  // stands for any triangle, among the numbers of shapes
const uint IS_TRIANGLE = 0x80000000u, MAY_PASS = 0x40000000u;

uniform usamplerBuffer tree;

struct Hit {
    int entry;  // -1 for none
    float reach;
    vec2 weights;  // of the second corner and the third
};

const Hit NO_HIT = Hit(-1, 0.0, vec2(0.0));

vec4 bytes_of(uint word) {
    return vec4(ivec4(uvec4(word, word >> 8, word >> 16, word >> 24) & 0xffu));
}

mat3 corners_of(uvec4 a, uvec4 b, uvec4 c) {
    return mat3(uintBitsToFloat(a.xyz), uintBitsToFloat(b.xyz), uintBitsToFloat(c.xyz));
}

// Each edge's test changes only its sign in the triangle on its other side, so no ray slips between the two.
Hit hit_triangle(int entry, vec3 a, vec3 b, vec3 c, vec3 direction) {
    vec3 sides = direction * mat3(cross(c - b, c + b), cross(a - c, a + c), cross(b - a, b + a));
    float sum = sides.x + sides.y + sides.z, slack = 1e-6 * abs(sum);
    bool is_within = min(min(sides.x, sides.y), sides.z) >= -slack || max(max(sides.x, sides.y), sides.z) <= slack;
    vec3 normal = cross(b - a, c - a);
    return Hit(is_within && sum != 0.0 ? entry : -1, dot(a, normal) / dot(direction, normal), sides.yz / sum);
}

// Triangles in one plane go by their entries, so that a ray can pass through one and still meet the next.
bool comes_before(Hit first, Hit second) {
    return first.reach < second.reach || (first.reach == second.reach && first.entry < second.entry);
}

// The children that the ray enters between `near` and `far`: two bits each, the nearest lowest, under a leading 1.
uint children_in_order(uvec4 a, uvec4 b, uvec4 c, vec3 origin, vec3 inverse_d, float near, float far) {
    vec3 steps = uintBitsToFloat(uvec3(a.w, a.w << 16, b.w) & 0xffff0000u) * inverse_d;
    vec3 start = (uintBitsToFloat(a.xyz) - origin) * inverse_d;
    uvec3 swap = (b.xyz ^ c.xyz) & (0u - uvec3(lessThan(inverse_d, vec3(0.0))));
    uvec3 front = b.xyz ^ swap, back = c.xyz ^ swap;
    vec4 enter = max(bytes_of(front.x) * steps.x + start.x, bytes_of(front.y) * steps.y + start.y);
    vec4 leave = min(bytes_of(back.x) * steps.x + start.x, bytes_of(back.y) * steps.y + start.y);
    enter = max(enter, max(bytes_of(front.z) * steps.z + start.z, near));
    leave = min(leave, min(bytes_of(back.z) * steps.z + start.z, far)) * 1.000002;
    const uvec4 PLACES = uvec4(0u, 1u, 2u, 3u);
    uvec4 is_hit = uvec4(lessThanEqual(enter, leave)) & uvec4(lessThan(PLACES, uvec4(b.w & 7u)));
    // A miss has all its bits set, and sorts last.
    uvec4 keys = floatBitsToUint(enter) & 0x7ffffffcu | PLACES | (is_hit - 1u);
    keys = uvec4(min(keys.xz, keys.yw), max(keys.xz, keys.yw));
    keys = uvec4(min(keys.xz, keys.yw), max(keys.xz, keys.yw));
    keys = uvec4(keys.x, min(keys.y, keys.z), max(keys.y, keys.z), keys.w) & 3u;
    uint lead = 1u << 2u * (is_hit.x + is_hit.y + is_hit.z + is_hit.w);
    return (keys.x | keys.y << 2 | keys.z << 4 | keys.w << 6) & (lead - 1u) | lead;
}

// The first triangle that comes after `passed` and within `reach`. A shadow ray is content with any that is opaque.
// Software GL runs both sides of a branch, so nodes and triangles share one turn of the loop, and its three fetches.
Hit next_triangle(vec3 origin, vec3 direction, Hit passed, float reach, bool is_shadow) {
    Hit nearest = Hit(-1, reach, vec2(0.0));
    vec3 inverse_d = 1.0 / mix(direction, vec3(1e-15), lessThan(abs(direction), vec3(1e-15)));
    uint stack[STACK_DEPTH];  // a node's first child, above the seven bits of its children still to visit
    uint first = 0u, order = 1u;
    int entry = 0, depth = 0;
    for (;;) {
        uvec4 a = texelFetch(tree, 3 * entry), b = texelFetch(tree, 3 * entry + 1), c = texelFetch(tree, 3 * entry + 2);
        if (c.w >= IS_TRIANGLE) {
            mat3 corners = corners_of(a, b, c);
            Hit hit = hit_triangle(entry, corners[0] - origin, corners[1] - origin, corners[2] - origin, direction);
            if (hit.entry >= 0 && comes_before(passed, hit) && comes_before(hit, nearest)) {
                nearest = hit;
                if (is_shadow && (c.w & MAY_PASS) == 0u) break;
            }
        } else {
            uint children = children_in_order(a, b, c, origin, inverse_d, passed.reach, nearest.reach);
            if (children > 1u) {
                if (order > 1u) stack[depth++] = first << 7 | order;
                first = c.w;
                order = children;
            }
        }
        if (order == 1u) {
            if (depth == 0) break;
            uint top = stack[--depth];
            first = top >> 7;
            order = top & 127u;
        }
        entry = int(first + (order & 3u));
        order >>= 2;
    }
    return nearest;
}
