// A path tracer with light sampling and MIS. Row 0 is the top of the picture.

const float LIFT = 5e-4;  // how far from a surface the next ray starts

uniform vec2 size_px;
uniform vec3 eye, right, up, forward;  // right and up span the picture at distance 1
uniform vec2 lens;                     // radius, focus distance
uniform float filter_sigma_px;
uniform int samples;
uniform int bounces;
uniform float indirect_limit;  // caps light that has bounced twice or more
uniform float mirror_alpha;    // the guides look through glass and metal that is smoother than this

layout(location = 0) out vec4 color_out;
layout(location = 1) out vec4 albedo_out;
layout(location = 2) out vec4 normal_out;
layout(location = 3) out vec4 square_out;  // of the colour, for its variance

float largest(vec3 v) {
    return max(v.r, max(v.g, v.b));
}

vec3 limited(vec3 light, int bounce) {
    return bounce < 2 ? light : light * min(1.0, indirect_limit / max(light.r + light.g + light.b, 1e-9) * 3.0);
}

// Light that a scattered ray runs into. `density` is that ray's; 0 means that light sampling could not have found it.
float arrival_weight(float density, float sampled_density) {
    return density > 0.0 ? mis_weight(density, sampled_density) : 1.0;
}

vec3 direct_light(Material m, mat3 frame, vec3 wo, vec3 origin, vec2 u) {
    vec3 direction;
    int lamp;
    vec4 light = sample_light(origin, u, direction, lamp);
    vec4 reflected = reflection(m, wo, direction * frame);
    float reach = FAR;
    bool is_lit = trace(origin, direction, reach) == lamp && light.w > 0.0 && m.kind != GLASS;
    return is_lit ? light.rgb * reflected.rgb * (mis_weight(light.w, reflected.w) / light.w) : vec3(0.0);
}

struct Path {
    vec3 origin, direction, throughput;
    float density;  // with which the direction was picked
    int shape;      // that it ends on; -1 once it has left the scene or met a light
    float reach;
    vec3 color, albedo, normal;
    bool wants_guides;
};

// Follows the ray, and gathers the light of the sky or the lamp that it meets.
void arrive(inout Path path, int bounce) {
    path.reach = FAR;
    path.shape = trace(path.origin, path.direction, path.reach);
    vec3 light = vec3(0.0);
    if (path.shape < 0) {
        vec3 off_sun = path.direction - sun_axis.xyz;
        light = sky_radiance(path.direction);
        if (0.5 * dot(off_sun, off_sun) < sun_axis.w)
            light += sun_radiance.rgb * arrival_weight(path.density, sun_radiance.w * cone_density(sun_axis.w));
    } else if (int(materials[3 * path.shape].w) == LIGHT) {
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
        Placement place = placement_of(path.shape);
        vec3 position = path.origin + path.reach * path.direction;
        vec3 local = position * place.rows + place.offset;
        vec3 facing = local_normal(int(details[path.shape].x), local);
        vec3 outward = normalize(place.rows * facing);
        bool is_inside = dot(outward, path.direction) > 0.0;
        vec3 geometric = is_inside ? -outward : outward;
        vec3 half_size = vec3(length(place.axes[0]), length(place.axes[1]), length(place.axes[2]));
        Material m = material_at(path.shape, local * half_size, facing);
        vec3 shading = normalize(geometric + m.tilt);
        if (dot(shading, path.direction) > -0.02) shading = geometric;

        bool is_mirror = (m.kind == GLASS || m.kind == METAL) && m.alpha < mirror_alpha;
        if (path.wants_guides && !is_mirror) {
            path.albedo = min(path.throughput * m.color, 1.0);
            path.normal = shading;
            path.wants_guides = false;
        }
        // Glass takes two bounces to cross, so it is not charged for them.
        if (m.kind != GLASS) budget--;
        if (budget < 0) break;

        mat3 frame = basis_around(shading);
        vec3 wo = -path.direction * frame, wi;
        wo.z = max(wo.z, 1e-4);
        vec3 direct = direct_light(m, frame, wo, position + LIFT * geometric, next_2d());
        path.color += limited(path.throughput * direct, bounce + 1);
        if (bounce == 2 * bounces) break;

        vec4 scattered = scatter(m, wo, is_inside, next_2d(), wi);
        path.throughput *= scattered.rgb;
        path.density = scattered.w;
        path.direction = normalize(frame * wi);
        path.origin = position + (wi.z < 0.0 ? -LIFT : LIFT) * geometric;

        float strongest = largest(path.throughput);
        float survival = bounce < 2 ? sign(strongest) : min(2.0 * strongest, 1.0);
        if (next_1d() >= survival) break;
        path.throughput /= survival;

        // Software GL runs a turn of the loop to its end, so the last ray is followed here and not in another turn.
        arrive(path, bounce + 1);
        if (path.shape < 0 || (budget == 0 && !path.wants_guides && int(materials[3 * path.shape].w) != GLASS)) break;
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
        albedo_sum += path.albedo;
        normal_sum += path.normal;
    }
    color_out = vec4(color_sum / float(samples), 1.0);
    square_out = color_out * color_out;
    albedo_out = vec4(albedo_sum / float(samples), 1.0);
    normal_out = vec4(normal_sum / float(samples), 1.0);
}
