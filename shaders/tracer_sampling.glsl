// Random numbers: Owen-scrambled Sobol points, two dimensions at a time.

const float PI = 3.14159265;
const int BLUE_NOISE = 0, STRATIFIED = 1, INDEPENDENT = 2;

uniform int seed;
uniform int sequence;
uniform int sample_bits;  // a pixel owns 2^sample_bits consecutive points

uint reversed_index;
uint stream;

uint hash(uint x) {
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

uint reverse_bits(uint x) {
    x = ((x >> 1) & 0x55555555u) | ((x & 0x55555555u) << 1);
    x = ((x >> 2) & 0x33333333u) | ((x & 0x33333333u) << 2);
    x = ((x >> 4) & 0x0f0f0f0fu) | ((x & 0x0f0f0f0fu) << 4);
    x = ((x >> 8) & 0x00ff00ffu) | ((x & 0x00ff00ffu) << 8);
    return (x >> 16) | (x << 16);
}

// Each bit changes only with the bits below it: an Owen scramble of the reversed number.
uint scramble(uint x, uint key) {
    x ^= x * 0x3d20adeau;
    x += key;
    x *= (key >> 16) | 1u;
    x ^= x * 0x05526c56u;
    return x ^ (x * 0x53a22864u);
}

uint morton_index(uvec2 p) {
    p = (p | (p << 8)) & 0x00ff00ffu;
    p = (p | (p << 4)) & 0x0f0f0f0fu;
    p = (p | (p << 2)) & 0x33333333u;
    p = (p | (p << 1)) & 0x55555555u;
    return p.x | (p.y << 1);
}

// Neighbours along a Z curve share one sequence, so their errors cancel: the noise is blue.
void start_sample(uvec2 pixel, int sample_number) {
    uint index = (morton_index(pixel) << sample_bits) + uint(sample_number);
    uint private_key = sequence == BLUE_NOISE ? 0u : sequence == STRATIFIED ? index >> sample_bits : index;
    reversed_index = reverse_bits(index);
    stream = hash(hash(uint(seed)) + private_key);
}

uint next_key() {
    stream += 0x9e3779b9u;
    return hash(stream);
}

float to_unit(uint x) {
    return float(int(x >> 8)) / 16777216.0;
}

float next_1d() {
    return to_unit(hash(next_key() ^ reversed_index));
}

vec2 next_2d() {
    uint x = reverse_bits(scramble(reversed_index, next_key()));
    // Sobol's second dimension multiplies the index by Pascal's triangle, modulo 2.
    uint y = x ^ ((x >> 1) & 0x55555555u);
    y ^= (y >> 2) & 0x33333333u;
    y ^= (y >> 4) & 0x0f0f0f0fu;
    y ^= (y >> 8) & 0x00ff00ffu;
    y ^= y >> 16;
    return vec2(to_unit(reverse_bits(scramble(x, next_key()))), to_unit(reverse_bits(scramble(y, next_key()))));
}

vec2 on_circle(float turn) {
    return vec2(cos(2.0 * PI * turn), sin(2.0 * PI * turn));
}

// An orthonormal basis whose third column is n.
mat3 basis_around(vec3 n) {
    float side = n.z < 0.0 ? -1.0 : 1.0;
    float a = -1.0 / (side + n.z);
    float b = n.x * n.y * a;
    return mat3(1.0 + side * n.x * n.x * a, side * b, -side * n.x, b, side + n.y * n.y * a, -n.y, n);
}

// `spread` is 1 - cos(half angle), which keeps its precision for a narrow cone.
vec3 in_cone(vec3 axis, float spread, vec2 u) {
    float drop = u.x * spread;
    return basis_around(axis) * vec3(sqrt(drop * (2.0 - drop)) * on_circle(u.y), 1.0 - drop);
}
