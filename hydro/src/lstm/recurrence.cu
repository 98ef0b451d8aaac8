// The LSTM's loop over time. A block takes one sequence, with a thread for each gate of each cell.
// CELLS is defined when this is compiled. The gates are in the order input, forget, candidate, output.

constexpr int GATES = 4 * CELLS;
// Reading the weights dominates the cost of a step, so each thread caches most of its weights in registers.
constexpr int KEPT = CELLS <= 128 ? 3 * CELLS / 4 : 32;

// CELLS weights, `stride` apart.
template <int stride> struct Column {
    const float *all;
    float kept[KEPT + 1];

    __device__ Column(const float *weights) : all(weights) {
#pragma unroll
        for (int i = 0; i < KEPT; i++) kept[i] = all[i * stride];
    }

    __device__ float dot(const float *values) const {
        float sums[4] = {};
#pragma unroll
        for (int i = 0; i < CELLS; i++) sums[i % 4] += values[i] * (i < KEPT ? kept[i] : all[i * stride]);
        return sums[0] + sums[1] + sums[2] + sums[3];
    }
};

__device__ float activated(int gate, float x) {
    return gate / CELLS == 2 ? tanhf(x) : 1.0f / (1.0f + expf(-x));
}

// drive [steps, batch, GATES], start [batch, 2 CELLS], weights [CELLS, GATES].
// Writes states [2, steps + 1, batch, CELLS]: hidden, then cell, each starting with the initial state.
extern "C" __global__ void __launch_bounds__(GATES) forward(
    int steps, const float *drive, const float *start, const float *weights, float *states) {
    __shared__ __align__(16) float hidden[CELLS];
    __shared__ float gates[GATES];
    const int i = threadIdx.x;
    const size_t row = blockIdx.x, batch = gridDim.x, cells_from = (steps + 1) * batch * CELLS;
    const Column<GATES> column(weights + i);
    float cell = 0.0f;
    if (i < CELLS) {
        states[row * CELLS + i] = hidden[i] = start[2 * row * CELLS + i];
        states[cells_from + row * CELLS + i] = cell = start[(2 * row + 1) * CELLS + i];
    }
    for (int step = 0; step < steps; step++) {
        const float driven = drive[(step * batch + row) * GATES + i];
        __syncthreads();
        gates[i] = activated(i, driven + column.dot(hidden));
        __syncthreads();
        if (i < CELLS) {
            const size_t at = ((step + 1) * batch + row) * CELLS + i;
            states[cells_from + at] = cell = gates[CELLS + i] * cell + gates[i] * gates[2 * CELLS + i];
            states[at] = hidden[i] = gates[3 * CELLS + i] * tanhf(cell);
        }
    }
}

// sums [steps, batch, GATES] are the gates before activation; transposed is [GATES, CELLS].
// Writes to `gradients` the gradient of `drive`, followed by the gradient of `start`.
extern "C" __global__ void __launch_bounds__(GATES) backward(
    int steps, const float *sums, const float *states, const float *d_states, const float *transposed,
    float *gradients) {
    __shared__ __align__(16) float d_gates[GATES];
    __shared__ float gates[GATES], d_hidden_parts[GATES];
    const int i = threadIdx.x, part = i / CELLS;
    const size_t row = blockIdx.x, batch = gridDim.x, cells_from = (steps + 1) * batch * CELLS;
    const Column<CELLS> column(transposed + part * CELLS * CELLS + i % CELLS);
    const auto handed_back = [&](int cell) {
        const float *parts = d_hidden_parts + cell;
        return parts[0] + parts[CELLS] + parts[2 * CELLS] + parts[3 * CELLS];
    };
    float d_cell = 0.0f;
    d_hidden_parts[i] = 0.0f;
    for (int step = steps - 1; step >= 0; step--) {
        const size_t gate = (step * batch + row) * GATES + i, at = ((step + 1) * batch + row) * CELLS + i % CELLS;
        const float cell = states[cells_from + at], cell_before = states[cells_from + at - batch * CELLS];
        const float d_hidden_out = d_states[at], d_cell_out = d_states[cells_from + at];
        gates[i] = activated(i, sums[gate]);
        __syncthreads();
        if (i < CELLS) {
            const float input = gates[i], forget = gates[CELLS + i];
            const float candidate = gates[2 * CELLS + i], output = gates[3 * CELLS + i];
            const float d_hidden = d_hidden_out + handed_back(i), squashed = tanhf(cell);
            d_cell += d_cell_out + d_hidden * output * (1.0f - squashed * squashed);
            d_gates[i] = d_cell * candidate * input * (1.0f - input);
            d_gates[CELLS + i] = d_cell * cell_before * forget * (1.0f - forget);
            d_gates[2 * CELLS + i] = d_cell * input * (1.0f - candidate * candidate);
            d_gates[3 * CELLS + i] = d_hidden * squashed * output * (1.0f - output);
            d_cell *= forget;
        }
        __syncthreads();
        gradients[gate] = d_gates[i];
        d_hidden_parts[i] = column.dot(d_gates + part * CELLS);
    }
    __syncthreads();
    if (i < CELLS) {
        float *d_start = gradients + steps * batch * GATES + 2 * row * CELLS;
        d_start[i] = handed_back(i) + d_states[row * CELLS + i];
        d_start[CELLS + i] = d_cell + d_states[cells_from + row * CELLS + i];
    }
}
