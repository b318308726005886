// The sky, the sun, and glowing spheres and panels.

uniform vec3 zenith, horizon;
uniform vec3 sky_axes[3];   // the second is up
uniform vec4 sun_axis;      // w: 1 - cos(its angular radius)
uniform vec4 sun_radiance;  // w: chance of being the sampled light

vec3 sky_radiance(vec3 direction) {
    float low = 1.0 - abs(dot(sky_axes[1], direction));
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

// A shape below 0 is the sun.
LightSample sample_shape_light(int shape, vec3 origin, vec2 u) {
    bool is_sun = SHAPE_COUNT == 0 || shape < 0;
    int row = max(shape, 0), kind = is_sun ? SPHERE : int(details[row].x);
    Placement place = placement_of(row);
    vec3 on_panel = kind == PANEL ? vec3(2.0 * u.x - 1.0, 0.0, 2.0 * u.y - 1.0) : vec3(0.0);
    vec3 towards = place.axes * (on_panel - place.offset) - origin;
    vec3 direction = is_sun ? sun_axis.xyz : normalize(towards);
    if (kind == SPHERE) direction = in_cone(direction, is_sun ? sun_axis.w : sphere_spread(place, origin), u);
    float density = is_sun ? cone_density(sun_axis.w) : light_density(kind, place, origin, direction, length(towards));
    return LightSample(direction, FAR, shape, is_sun ? sun_radiance.rgb : materials[3 * row].rgb, density, false);
}
