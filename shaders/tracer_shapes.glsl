// Every shape is a unit shape, scaled, turned and moved. TEST_SHAPES lists each shape's test with as many constants as
// can be: software GL is slow at reading uniforms.

const int SPHERE = 0, BOX = 1, CYLINDER = 2, PANEL = 3;

uniform vec4 to_local[3 * SHAPE_SLOTS];  // three rows a shape
uniform vec4 details[SHAPE_SLOTS];       // kind, chance of being the sampled light, slats, the share that slats cover

// The compiler drops the products with entries that are the constant 0. It would not within a dot().
float along(vec4 row, vec4 v) {
    return row.w * v.w + row.x * v.x + row.y * v.y + row.z * v.z;
}

vec3 mapped(mat3x4 rows, vec4 v) {
    return vec3(along(rows[0], v), along(rows[1], v), along(rows[2], v));
}

float first_ahead(float enter, float leave) {
    return enter > leave || leave <= 0.0 ? FAR : enter > 0.0 ? enter : leave;
}

// Measured from the ray's closest approach, which keeps small and distant shapes precise.
vec2 span_in_ball(vec3 o, vec3 d) {
    float inverse_square = 1.0 / max(dot(d, d), 1e-20);
    float middle = -dot(o, d) * inverse_square;
    vec3 closest = o + middle * d;
    float half_square = (1.0 - dot(closest, closest)) * inverse_square;
    float half_span = half_square < 0.0 ? -FAR : sqrt(half_square);
    return vec2(middle - half_span, middle + half_span);
}

vec3 safe_inverse(vec3 d) {
    return 1.0 / mix(d, vec3(1e-12), equal(d, vec3(0.0)));
}

float hit_sphere(int shape, vec3 o, vec3 d) {
    vec2 span = span_in_ball(o, d);
    return first_ahead(span.x, span.y);
}

float hit_box(int shape, vec3 o, vec3 d) {
    vec3 inverse_d = safe_inverse(d);
    vec3 enter = -o * inverse_d - abs(inverse_d), leave = -o * inverse_d + abs(inverse_d);
    return first_ahead(max(max(enter.x, enter.y), enter.z), min(min(leave.x, leave.y), leave.z));
}

float hit_cylinder(int shape, vec3 o, vec3 d) {
    vec2 span = span_in_ball(vec3(o.xz, 0.0), vec3(d.xz, 0.0));
    float inverse_d = safe_inverse(d).y;
    return first_ahead(max(span.x, -o.y * inverse_d - abs(inverse_d)), min(span.y, -o.y * inverse_d + abs(inverse_d)));
}

bool is_on_slat(int shape, float local_x) {
    return fract((0.5 * local_x + 0.5) * details[shape].z) <= details[shape].w;
}

float hit_panel(int shape, vec3 o, vec3 d) {
    float t = -o.y * safe_inverse(d).y;
    vec2 p = o.xz + t * d.xz;
    return t > 0.0 && max(abs(p.x), abs(p.y)) <= 1.0 && is_on_slat(shape, p.x) ? t : FAR;
}

#define TEST(hit, i, rows) t = hit(i, mapped(rows, o), mapped(rows, d)); shape = t < reach ? i : shape; reach = min(t, reach);

// The nearest shape within `reach`, which becomes its distance; -1 if there is none.
int trace(vec3 origin, vec3 direction, inout float reach) {
    vec4 o = vec4(origin, 1.0), d = vec4(direction, 0.0);
    int shape = -1;
    float t;
    TEST_SHAPES
    return shape;
}

struct Placement {
    mat3 rows;    // the columns are to_local's rows: each is an axis over its half size
    vec3 offset;
    mat3 axes;    // each axis times its half size
};

Placement placement_of(int shape) {
    vec4 x = to_local[3 * shape], y = to_local[3 * shape + 1], z = to_local[3 * shape + 2];
    mat3 axes = mat3(x.xyz / dot(x.xyz, x.xyz), y.xyz / dot(y.xyz, y.xyz), z.xyz / dot(z.xyz, z.xyz));
    return Placement(mat3(x.xyz, y.xyz, z.xyz), vec3(x.w, y.w, z.w), axes);
}

vec3 local_normal(int kind, vec3 p) {
    vec3 a = abs(p);
    if (kind == SPHERE) return p;
    if (kind == BOX) return sign(p) * step(max(a.yzx, a.zxy), a);
    if (kind == CYLINDER) return a.y * a.y > dot(p.xz, p.xz) ? vec3(0.0, p.y, 0.0) : vec3(p.x, 0.0, p.z);
    return vec3(0.0, 1.0, 0.0);
}
