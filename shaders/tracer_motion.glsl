// From each pixel's centre to where its surface was in an earlier frame: in pixels, x to the right and y down.
// The third channel is the distance to that surface, or 0 if there is none.

uniform vec2 size_px;
uniform vec3 eye, right, up, forward;  // right and up span the picture at distance 1
uniform vec3 earlier_eye, earlier_right, earlier_up, earlier_forward;
uniform vec4 shift_back[3 * SHAPE_SLOTS];  // three rows a shape: from a point on it to how far that has to go back
uniform float world_unit;
uniform bool looks_all_round;  // the pixels share out the sphere evenly, and only their distances mean anything

out vec4 motion_out;

vec2 on_screen(vec3 ray, vec3 right, vec3 up, vec3 forward) {
    return vec2(dot(ray, right) / dot(right, right), -dot(ray, up) / dot(up, up)) / dot(ray, forward);
}

void main() {
    vec2 screen = 2.0 * gl_FragCoord.xy / size_px - 1.0;
    vec3 direction = normalize(forward + screen.x * right - screen.y * up);
    float around = 3.14159265 * screen.x;
    if (looks_all_round) direction = vec3(sqrt(1.0 - screen.y * screen.y) * vec2(cos(around), sin(around)), screen.y);
    float reach = FAR;
    int shape = trace(eye, direction, reach);
#if HAS_MESH
    // Through whatever lets more than half the light pass.
    vec3 throughput = vec3(1.0);
    bool is_mirrored;
    Hit hit = first_surface(eye, direction, reach, 0.5, throughput, is_mirrored);
    shape = hit.entry < 0 ? shape : MESH;
    reach = hit.reach;
#endif
    // The sky is infinitely far, so only a turn of the camera moves it.
    vec3 earlier = direction;
    if (shape >= 0) {
        vec4 point = vec4(eye + reach * direction, 1.0);
        int row = 3 * min(shape, SHAPE_SLOTS - 1);
        vec3 shift = point * mat3x4(shift_back[row], shift_back[row + 1], shift_back[row + 2]);
        if (shape == SHAPE_COUNT) shift = vec3(0.0);  // a mesh stands still
        earlier += (shift + (eye - earlier_eye)) / reach;
    }
    // Both ends are projected alike, so that what has not moved gives exactly zero.
    vec2 moved = on_screen(earlier, earlier_right, earlier_up, earlier_forward) - on_screen(direction, right, up, forward);
    // What was behind the camera is sent far outside the picture.
    moved = dot(earlier, earlier_forward) > 0.0 ? clamp(moved, -8.0, 8.0) : vec2(8.0);
    motion_out = vec4(0.5 * size_px * moved, shape >= 0 ? reach * world_unit : 0.0, 1.0);
}
