// The variance of a mean of draws, from the mean of their squares.

uniform sampler2D mean, squares;
uniform float draws;

out vec4 variance_out;

void main() {
    vec3 color = texelFetch(mean, ivec2(gl_FragCoord.xy), 0).rgb;
    vec3 spread = texelFetch(squares, ivec2(gl_FragCoord.xy), 0).rgb - color * color;
    variance_out = vec4(max(spread, 0.0) / (draws - 1.0), 1.0);
}
