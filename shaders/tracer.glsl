// A path tracer with light sampling and MIS. Row 0 is the top of the picture.

const int SUN = -1, MESH_LIGHTS = -2, ENVIRONMENT = -3, EYE_LAMP = -4;

uniform vec2 size_px;
uniform vec3 eye, right, up, forward;  // right and up span the picture at distance 1
uniform vec2 lens;                     // radius, focus distance
uniform float filter_sigma_px;
uniform int samples;
uniform int bounces;
uniform float indirect_limit;  // caps light that has bounced twice or more
uniform float mirror_alpha;    // the guides look through glass and metal that is smoother than this
uniform vec4 lights[LIGHT_COUNT];  // a shape or a constant above, where its share of [0, 1) starts, that share

layout(location = 0) out vec4 color_out;
layout(location = 1) out vec4 albedo_out;
layout(location = 2) out vec4 normal_out;
layout(location = 3) out vec4 square_out;  // of the colour, for its variance

vec3 limited(vec3 light, int bounce) {
    return bounce < 2 ? light : light * min(1.0, indirect_limit / max(light.r + light.g + light.b, 1e-9) * 3.0);
}

// The power heuristic.
float mis_weight(float chosen_density, float other_density) {
    float ratio = other_density / chosen_density;
    return 1.0 / (1.0 + ratio * ratio);
}

// Light that a scattered ray runs into. `density` is that ray's; 0 means that light sampling could not have found it.
float arrival_weight(float density, float sampled_density) {
    return density > 0.0 ? mis_weight(density, sampled_density) : 1.0;
}

LightSample sample_light(vec3 origin, vec3 normal, vec2 u) {
    vec4 picked = lights[0];
    for (int i = 1; i < LIGHT_COUNT; i++) picked = u.x >= lights[i].y ? lights[i] : picked;
    u.x = min((u.x - picked.y) / max(picked.z, 1e-9), 1.0);
    int which = int(picked.x);
    LightSample light = sample_shape_light(which, origin, u);
#if HAS_ENVIRONMENT
    if (which == ENVIRONMENT) light = sample_environment(u);
#endif
#if HAS_MESH
#if HAS_LIGHT_SLOTS
    if (which == MESH_LIGHTS) light = sample_mesh_light(origin, normal, u);
#endif
    if (which == EYE_LAMP) light = from_eye(eye, origin);
#endif
    light.density *= picked.z;
    return light;
}

vec3 direct_light(Material m, mat3 frame, vec3 wo, vec3 origin, vec2 u) {
    LightSample light = sample_light(origin, frame[2], u);
    vec4 reflected = reflection(m, wo, light.direction * frame);
    bool is_lit = trace(origin, light.direction, light.reach) == light.shape && light.density > 0.0 && m.kind != GLASS;
    vec3 arriving = light.radiance * reflected.rgb;
#if HAS_MESH
    // A point's light could reach nothing behind solid glass by any path, so it is let straight through.
    is_lit = is_lit && largest(arriving) > 0.0;
    if (is_lit) arriving *= through_mesh(origin, light.direction, light.reach, light.is_point);
#endif
    float weight = light.is_point ? 1.0 : mis_weight(light.density, reflected.w);
    return is_lit ? arriving * (weight / light.density) : vec3(0.0);
}

struct Path {
    vec3 origin, direction, throughput;
    float density;  // with which the direction was picked
    int shape;      // that it ends on; -1 once it has left the scene or met a glowing shape
    float reach;
    vec3 color, albedo, normal;
    bool wants_guides;
};

#if HAS_MESH
Surface on_mesh;  // where the path ends, if that is a triangle

// Ends the ray on a triangle if one comes before its shape, and gives that triangle's light.
vec3 arrive_on_mesh(inout Path path) {
    bool is_mirrored;
    Hit hit = first_surface(path.origin, path.direction, path.reach, next_1d(), path.throughput, is_mirrored);
    float choice = next_1d();
    if (hit.entry < 0) return vec3(0.0);
    Spot spot = spot_of(hit);
    path.shape = MESH;
    on_mesh = mesh_surface(spot, path.direction, is_mirrored, choice);
    path.throughput *= unabsorbed(spot, path.direction, hit.reach);
#if HAS_LIGHT_SLOTS
    vec3 emission = emission_at(spot, path.direction);
    if (path.wants_guides) path.albedo += path.throughput * emission / max(largest(emission), 1.0);
    return emission * arrival_weight(path.density, mesh_chance * triangle_density(spot, path.direction, hit.reach));
#else
    return vec3(0.0);
#endif
}
#endif

bool is_on_mesh(Path path) {
    return HAS_MESH != 0 && (SHAPE_COUNT == 0 || path.shape == SHAPE_COUNT);
}

Surface surface_of(Path path) {
#if HAS_MESH
    if (is_on_mesh(path)) return on_mesh;
#endif
    return shape_surface(path.shape, path.origin + path.reach * path.direction, path.direction);
}

bool is_on_glass(Path path) {
#if HAS_MESH
    if (is_on_mesh(path)) return on_mesh.material.kind == GLASS;
#endif
    return int(materials[3 * path.shape].w) == GLASS;
}

vec3 arrive_in_sky(inout Path path) {
#if HAS_ENVIRONMENT
    vec2 place = on_environment(path.direction);
    vec3 light = environment_radiance(place);
    // Without this guide, its detail would be taken for noise.
    if (path.wants_guides) path.albedo = min(path.albedo + path.throughput * light, 1.0);
    return light * arrival_weight(path.density, environment_chance * environment_density(place));
#else
    vec3 off_sun = path.direction - sun_axis.xyz, light = sky_radiance(path.direction);
    if (0.5 * dot(off_sun, off_sun) < sun_axis.w)
        light += sun_radiance.rgb * arrival_weight(path.density, sun_radiance.w * cone_density(sun_axis.w));
    return light;
#endif
}

// Follows the ray, and gathers the light of what it meets.
void arrive(inout Path path, int bounce) {
    path.reach = FAR;
    path.shape = trace(path.origin, path.direction, path.reach);
    vec3 light = vec3(0.0);
#if HAS_MESH
    light = arrive_on_mesh(path);
#endif
    if (path.shape < 0) {
        light = arrive_in_sky(path);
    } else if (!is_on_mesh(path) && int(materials[3 * path.shape].w) == LIGHT) {
        vec3 radiance = materials[3 * path.shape].rgb;
        int kind = int(details[path.shape].x);
        Placement place = placement_of(path.shape);
        vec3 local = (path.origin + path.reach * path.direction) * place.rows + place.offset;
        vec3 outward = normalize(place.rows * local_normal(kind, local));
        bool is_inside = dot(outward, path.direction) > 0.0;
        float sampled = details[path.shape].y * light_density(kind, place, path.origin, path.direction, path.reach);
        if (!is_inside) light = radiance * arrival_weight(path.density, sampled);
        if (path.wants_guides) {
            path.albedo = min(path.throughput * radiance / max(largest(radiance), 1.0), 1.0);
            path.normal = is_inside ? -outward : outward;
        }
        path.shape = -1;
    }
    path.color += limited(path.throughput * light, bounce);
}

Path follow_path(vec3 origin, vec3 direction) {
    Path path = Path(origin, direction, vec3(1.0), 0.0, -1, FAR, vec3(0.0), vec3(0.0), vec3(0.0), true);
    arrive(path, 0);
    if (path.shape < 0) return path;
    int budget = bounces;
    for (int bounce = 0;; bounce++) {
        Surface surface = surface_of(path);
        Material m = surface.material;
        vec3 position = surface.position, shading = surface.shading, lift = surface.lift * surface.geometric;

        bool is_mirror = (m.kind == GLASS || m.kind == METAL) && m.alpha < mirror_alpha;
        if (path.wants_guides && !is_mirror) {
            path.albedo = min(path.albedo + path.throughput * m.color, 1.0);
            path.normal = shading;
            path.wants_guides = false;
        }
        // Glass takes two bounces to cross, so it is not charged for them.
        if (m.kind != GLASS) budget--;
        if (budget < 0) break;

        mat3 frame = basis_around(shading);
        vec3 wo = -path.direction * frame, wi;
        wo.z = max(wo.z, 1e-4);
        vec3 direct = direct_light(m, frame, wo, position + lift, next_2d());
        path.color += limited(path.throughput * direct, bounce + 1);
        if (bounce == 2 * bounces) break;

        vec4 scattered = scatter(m, wo, surface.is_inside, next_2d(), wi);
        path.throughput *= scattered.rgb;
        path.density = scattered.w;
        path.direction = normalize(frame * wi);
        path.origin = position + (wi.z < 0.0 ? -lift : lift);

        float strongest = largest(path.throughput);
        float survival = bounce < 2 ? sign(strongest) : min(2.0 * strongest, 1.0);
        if (next_1d() >= survival) break;
        path.throughput /= survival;

        // Software GL runs a turn of the loop to its end, so the last ray is followed here and not in another turn.
        arrive(path, bounce + 1);
        if (path.shape < 0 || (budget == 0 && !path.wants_guides && !is_on_glass(path))) break;
    }
    return path;
}

void main() {
    vec3 color_sum = vec3(0.0), albedo_sum = vec3(0.0), normal_sum = vec3(0.0);
    for (int number = 0; number < samples; number++) {
        start_sample(uvec2(gl_FragCoord.xy), number);
        // The filter is sampled, not splatted, so that neighbours' noise stays independent, as the denoiser expects.
        vec2 u = next_2d();
        vec2 jitter = filter_sigma_px * sqrt(-2.0 * log(1.0 - 0.99 * u.x)) * on_circle(u.y);
        vec2 screen = 2.0 * (gl_FragCoord.xy + jitter) / size_px - 1.0;
        u = next_2d();
        vec2 on_lens = lens.x * sqrt(u.x) * on_circle(u.y);
        vec3 shift = on_lens.x * normalize(right) + on_lens.y * normalize(up);
        vec3 in_focus = lens.y * (forward + screen.x * right - screen.y * up);
        Path path = follow_path(eye + shift, normalize(in_focus - shift));
        // One NaN would stay in an accumulated picture for good.
        if (path.color.r + path.color.g + path.color.b < 1e30) color_sum += path.color;
        albedo_sum += min(path.albedo, 1.0);
        normal_sum += path.normal;
    }
    color_out = vec4(color_sum / float(samples), 1.0);
    square_out = color_out * color_out;
    albedo_out = vec4(albedo_sum / float(samples), 1.0);
    normal_out = vec4(normal_sum / float(samples), 1.0);
}
