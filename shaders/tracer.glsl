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

void follow_path(vec3 origin, vec3 direction, out vec3 color, out vec3 albedo, out vec3 normal) {
    color = albedo = normal = vec3(0.0);
    vec3 throughput = vec3(1.0);
    float density = 0.0;
    bool wants_guides = true;
    int budget = bounces;
    for (int bounce = 0; bounce <= 2 * bounces; bounce++) {
        float reach = FAR;
        int shape = trace(origin, direction, reach);
        if (shape < 0) {
            vec3 light = sky_radiance(direction), off_sun = direction - sun_axis.xyz;
            if (0.5 * dot(off_sun, off_sun) < sun_axis.w)
                light += sun_radiance.rgb * arrival_weight(density, sun_radiance.w * cone_density(sun_axis.w));
            color += limited(throughput * light, bounce);
            break;
        }

        vec4 detail = details[shape];
        Placement place = placement_of(shape);
        vec3 position = origin + reach * direction;
        vec3 local = position * place.rows + place.offset;
        vec3 facing = local_normal(int(detail.x), local);
        vec3 outward = normalize(place.rows * facing);
        bool is_inside = dot(outward, direction) > 0.0;
        vec3 geometric = is_inside ? -outward : outward;
        vec3 half_size = vec3(length(place.axes[0]), length(place.axes[1]), length(place.axes[2]));
        Material m = material_at(shape, local * half_size, facing);
        vec3 shading = normalize(geometric + m.tilt);
        if (dot(shading, direction) > -0.02) shading = geometric;

        bool is_mirror = (m.kind == GLASS || m.kind == METAL) && m.alpha < mirror_alpha;
        if (wants_guides && !is_mirror) {
            albedo = min(throughput * (m.kind == LIGHT ? m.color / max(1.0, max(m.color.r, max(m.color.g, m.color.b))) : m.color), 1.0);
            normal = shading;
            wants_guides = false;
        }
        if (m.kind == LIGHT) {
            float sampled = detail.y * light_density(int(detail.x), place, origin, direction, reach);
            if (!is_inside) color += limited(throughput * m.color * arrival_weight(density, sampled), bounce);
            break;
        }
        // Glass takes two bounces to cross, so it is not charged for them.
        if (m.kind != GLASS) budget--;
        if (budget < 0) break;

        mat3 frame = basis_around(shading);
        vec3 wo = -direction * frame, wi;
        wo.z = max(wo.z, 1e-4);
        vec3 direct = direct_light(m, frame, wo, position + LIFT * geometric, next_2d());
        color += limited(throughput * direct, bounce + 1);

        vec4 scattered = scatter(m, wo, is_inside, next_2d(), wi);
        throughput *= scattered.rgb;
        density = scattered.w;
        direction = normalize(frame * wi);
        origin = position + (wi.z < 0.0 ? -LIFT : LIFT) * geometric;

        float strongest = max(throughput.r, max(throughput.g, throughput.b));
        float survival = bounce < 2 ? sign(strongest) : min(2.0 * strongest, 1.0);
        if (next_1d() >= survival) break;
        throughput /= survival;
    }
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
        vec3 color, albedo, normal;
        follow_path(eye + shift, normalize(lens.y * (forward + screen.x * right - screen.y * up) - shift), color, albedo, normal);
        // One NaN would stay in an accumulated picture for good.
        if (color.r + color.g + color.b < 1e30) color_sum += color;
        albedo_sum += albedo;
        normal_sum += normal;
    }
    color_out = vec4(color_sum / float(samples), 1.0);
    albedo_out = vec4(albedo_sum / float(samples), 1.0);
    normal_out = vec4(normal_sum / float(samples), 1.0);
}
