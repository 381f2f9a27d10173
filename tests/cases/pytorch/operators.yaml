# Every point is right, and none states a tolerance. Where it can be written as an expression, a reference is both.
params: {rows: 37, columns: 1000, out: 130, channels: 16, side: 14, length: 130, width: 64}
arrays:
  x: {shape: [rows, columns], dtype: dtype, fill: null}
  gain: &row {shape: columns, dtype: dtype, fill: null}
  bias: *row
  y: {shape: [rows, columns], dtype: dtype}
  weight: {shape: [columns, out], dtype: dtype, fill: null}
  product: {shape: [rows, out], dtype: dtype}
  image: {shape: [4, channels, side, side], dtype: dtype, fill: null}
  filters: {shape: [channels, channels, 3, 3], dtype: dtype, fill: null}
  features: {shape: [4, channels, side, side], dtype: dtype}
  labels: {shape: rows, dtype: int64, fill: {integers: [0, columns]}}
  losses: {shape: rows, dtype: dtype}
  loss: {shape: 1, dtype: dtype}
  q: &head {shape: [2, 3, length, width], dtype: dtype, fill: null}
  k: *head
  v: *head
  o: {shape: [2, 3, length, width], dtype: dtype}
timing: {repeats: 1}
kernels:
  softmax: {call: "operators.py:softmax", expect: {y: "operators.py:softmax_64"}}
  softmax_formula: {call: "operators.py:softmax", expect: {y: "softmax(x, axis=-1)"}}
  layer_norm: {call: "operators.py:layer_norm", expect: {y: "operators.py:layer_norm_64"}}
  layer_norm_formula:
    call: operators.py:layer_norm
    expect:
      y: (x - mean(x, axis=1, keepdims=True)) / sqrt(var(x, axis=1, keepdims=True) + 1e-5) * gain + bias
  rms_norm: {call: "operators.py:rms_norm", expect: {y: "operators.py:rms_norm_64"}}
  rms_norm_formula:
    call: operators.py:rms_norm
    expect:
      y: x / sqrt(mean(x * x, axis=1, keepdims=True) + 1e-6) * gain
  gelu: {call: "operators.py:gelu", expect: {y: "operators.py:gelu_64"}}
  gelu_formula:
    call: operators.py:gelu_tanh
    expect:
      y: 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
  matmul: {call: "operators.py:matmul", expect: {product: "operators.py:matmul_64"}}
  matmul_formula: {call: "operators.py:matmul", expect: {product: x @ weight}}
  convolution: {call: "operators.py:convolution", expect: {features: "operators.py:convolution_64"}}
  cross_entropy: {call: "operators.py:cross_entropy", expect: {losses: "operators.py:cross_entropy_64"}}
  mean_cross_entropy: {call: "operators.py:mean_cross_entropy", expect: {loss: "operators.py:mean_cross_entropy_64"}}
  attention: {call: "operators.py:attention", expect: &attention {o: "operators.py:attention_64"}}
  attention_formula: {call: "operators.py:attention", expect: &formula {o: "softmax(q @ k.mT / sqrt(width), axis=-1) @ v"}}
  eager_attention: {call: "operators.py:eager_attention", expect: *attention}
  eager_attention_formula: {call: "operators.py:eager_attention", expect: *formula}
sweep:
  dtype: [float32, float16, bfloat16]
