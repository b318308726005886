// What shapes, triangles and lights give to a path. Every program begins with this, after packing.py's definitions.

const float FAR = 1e6;
const int DIFFUSE = 0, PLASTIC = 1, METAL = 2, GLASS = 3, LIGHT = 4;

// As seen from one direction.
struct Material {
    int kind;
    vec3 color;
    float alpha;  // GGX's
    float ior;
    bool is_sheet;          // glass that is too thin to bend a ray
    vec3 head_on, grazing;  // the gloss
    vec3 diffuse;           // the albedo, less what the gloss takes
    float glossy_chance;
};

struct Surface {
    vec3 position;
    vec3 geometric, shading;  // both face the ray
    bool is_inside;
    float lift;  // how far from it the next ray starts
    Material material;
};

struct LightSample {
    vec3 direction;
    float reach;
    int shape;  // that the ray has to end on; -1 if it must meet nothing within its reach
    vec3 radiance;
    float density;
    bool is_point;  // no scattered ray can find it
};

float largest(vec3 v) {
    return max(v.r, max(v.g, v.b));
}

vec3 facing_normal(vec3 shading, vec3 geometric, vec3 direction) {
    return dot(shading, direction) > -0.02 ? geometric : shading;
}

float fresnel_dielectric(float cosine, float eta) {
    float refracted_square = 1.0 - (1.0 - cosine * cosine) / (eta * eta);
    if (refracted_square <= 0.0) return 1.0;
    float refracted = sqrt(refracted_square);
    float s = (cosine - eta * refracted) / (cosine + eta * refracted);
    float p = (eta * cosine - refracted) / (eta * cosine + refracted);
    return 0.5 * (s * s + p * p);
}
