// From the caller's images to the network's input, and from its output back. A thread takes one pixel.

// The top left corner of a rectangle of the image, and its size.
struct Region {
    int top, left, height, width;
};

struct EncodeArguments {
    Frame frame;
    Image albedo, normal;
    const Measures* measures;  // null: use `given_scale`, with no repair
    float given_scale;
    Region tile;  // padded: it may reach past the image
    uint4* tensor;
    int vectors_per_px;
};

// Repair, exposure, curve, guides, padding and the conversion to half, in one pass.
extern "C" __global__ void encode(const EncodeArguments a) {
    const unsigned index = thread_index();
    if (index >= unsigned(a.tile.height * a.tile.width)) return;
    const int y = a.tile.top + index / a.tile.width, x = a.tile.left + index % a.tile.width;
    float stacked[9] = {};
    if (y < a.frame.height && x < a.frame.width) {
        const Measures measures = a.measures ? *a.measures : Measures{a.given_scale, FLOAT_MAX};
        const Pixel color = load_repaired(a.frame, y, x, measures.suspect);
        for (int c = 0; c < 3; ++c) stacked[c] = encode_value(a.frame.encoding, color.value[c], measures.scale);
        if (a.albedo.data) {
            const Pixel albedo = load_pixel(a.albedo, y, x);
            for (int c = 0; c < 3; ++c) stacked[3 + c] = clamp(albedo.value[c], 0.0f, 1.0f);
        }
        if (a.normal.data) {
            const Pixel normal = load_pixel(a.normal, y, x);
            for (int c = 0; c < 3; ++c) stacked[6 + c] = clamp(normal.value[c], -1.0f, 1.0f) * 0.5f + 0.5f;
        }
    }
    uint4* target = a.tensor + index * a.vectors_per_px;
    target[0] = make_uint4(pack_halves(stacked[0], stacked[1]), pack_halves(stacked[2], stacked[3]),
                           pack_halves(stacked[4], stacked[5]), pack_halves(stacked[6], stacked[7]));
    if (a.vectors_per_px == 2) target[1] = make_uint4(pack_halves(stacked[8], 0.0f), 0, 0, 0);
}

struct DecodeArguments {
    const uint4* tensor;  // one vector a pixel
    Encoding encoding;
    const Measures* measures;
    float given_scale;
    Region tile, kept;
    Image out;
};

extern "C" __global__ void decode(const DecodeArguments a) {
    const unsigned index = thread_index();
    if (index >= unsigned(a.kept.height * a.kept.width)) return;
    const int y = a.kept.top + index / a.kept.width, x = a.kept.left + index % a.kept.width;
    const uint4 halves = a.tensor[(y - a.tile.top) * a.tile.width + x - a.tile.left];
    const float scale = a.measures ? a.measures->scale : a.given_scale;
    Pixel pixel = {{low_half(halves.x), high_half(halves.x), low_half(halves.y)}};
    for (int c = 0; c < 3; ++c) pixel.value[c] = decode_value(a.encoding, pixel.value[c], scale);
    store_pixel(a.out, y, x, pixel);
}

struct CopyArguments {
    Image source, target;
    int height, width;
};

extern "C" __global__ void copy_image(const CopyArguments a) {
    const unsigned index = thread_index();
    const unsigned y = index / a.width, x = index % a.width;
    if (y < unsigned(a.height)) store_pixel(a.target, y, x, load_pixel(a.source, y, x));
}
