// The sky, the sun, and glowing spheres and panels.

uniform vec3 zenith, horizon;
uniform vec4 sun_axis;      // w: 1 - cos(its angular radius)
uniform vec4 sun_radiance;  // w: chance of being the sampled light
uniform vec4 lights[LIGHT_COUNT];  // shape (-1: the sun), where its share of [0, 1) starts, that share

vec3 sky_radiance(vec3 direction) {
    float low = 1.0 - abs(direction.y);
    return mix(zenith, horizon, low * low * low);
}

float cone_density(float spread) {
    return 1.0 / (2.0 * PI * spread);
}

// 1 - cos(half angle) of a sphere from `origin`; 0 from inside.
float sphere_spread(Placement place, vec3 origin) {
    vec3 p = origin * place.rows + place.offset;
    float sine_square = 1.0 / dot(p, p);
    return sine_square < 1.0 ? sine_square / (1.0 + sqrt(1.0 - sine_square)) : 0.0;
}

// The density, per solid angle, with which a shape that was chosen as the light gives this ray.
float light_density(int kind, Placement place, vec3 origin, vec3 direction, float reach) {
    if (kind == SPHERE) {
        float spread = sphere_spread(place, origin);
        return spread > 0.0 ? cone_density(spread) : 0.0;
    }
    float seen_area = 4.0 * dot(direction, cross(place.axes[0], place.axes[2]));
    return seen_area > 0.0 ? reach * reach / seen_area : 0.0;
}

// Picks a light and a direction to it. Returns the light's radiance and the density; the ray has to end on `shape`.
vec4 sample_light(vec3 origin, vec2 u, out vec3 direction, out int shape) {
    vec4 light = lights[0];
    for (int i = 1; i < LIGHT_COUNT; i++) light = u.x >= lights[i].y ? lights[i] : light;
    u.x = min((u.x - light.y) / max(light.z, 1e-9), 1.0);
    shape = int(light.x);
    bool is_sun = shape < 0;
    int row = max(shape, 0), kind = is_sun ? SPHERE : int(details[row].x);
    Placement place = placement_of(row);
    vec3 on_panel = kind == PANEL ? vec3(2.0 * u.x - 1.0, 0.0, 2.0 * u.y - 1.0) : vec3(0.0);
    vec3 towards = place.axes * (on_panel - place.offset) - origin;
    direction = is_sun ? sun_axis.xyz : normalize(towards);
    if (kind == SPHERE) direction = in_cone(direction, is_sun ? sun_axis.w : sphere_spread(place, origin), u);
    float density = is_sun ? cone_density(sun_axis.w) : light_density(kind, place, origin, direction, length(towards));
    return vec4(is_sun ? sun_radiance.rgb : materials[3 * row].rgb, density * light.z);
}

// The power heuristic.
float mis_weight(float chosen_density, float other_density) {
    float ratio = other_density / chosen_density;
    return 1.0 / (1.0 + ratio * ratio);
}
