// A picture of all that is around, sampled by its brightness. app/tracer/environment.py fills the tables.

uniform sampler2D environment;             // the middle lies towards +x, as in Blender, and the first row is up
uniform samplerBuffer environment_chances;  // of each cell of a coarser grid
uniform isamplerBuffer environment_slots;   // each cell fills a share of them
uniform vec2 environment_cells;
uniform float environment_strength, environment_chance;

vec2 on_environment(vec3 direction) {
    vec3 d = direction * mat3(sky_axes[0], sky_axes[1], sky_axes[2]);
    return vec2(0.5 + atan(d.z, d.x) / (2.0 * PI), atan(length(d.xz), d.y) / PI);
}

vec3 environment_radiance(vec2 place) {
    return environment_strength * textureLod(environment, place, 0.0).rgb;
}

// Per solid angle.
float environment_density(vec2 place) {
    vec2 cell = clamp(floor(place * environment_cells), vec2(0.0), environment_cells - 1.0);
    float chance = texelFetch(environment_chances, int(cell.y * environment_cells.x + cell.x)).x;
    return chance * environment_cells.x * environment_cells.y / (2.0 * PI * PI * max(sin(PI * place.y), 1e-6));
}

LightSample sample_environment(vec2 u) {
    int count = textureSize(environment_slots), width = int(environment_cells.x);
    int cell = texelFetch(environment_slots, min(int(u.x * float(count)), count - 1)).x;
    // Short of the cell's edges, which rounding could give to a neighbour.
    vec2 place = (vec2(cell % width, cell / width) + 0.0005 + 0.999 * vec2(u.y, next_1d())) / environment_cells;
    vec2 around = sin(PI * place.y) * on_circle(place.x - 0.5);
    vec3 direction = around.x * sky_axes[0] + cos(PI * place.y) * sky_axes[1] + around.y * sky_axes[2];
    return LightSample(direction, FAR, -1, environment_radiance(place), environment_density(place), false);
}
