// tests/python/api/test_compute.py holds these tables to the schemas of onnx and of ONNX Runtime.
#include "ops/attribute_specs.h"

#include <algorithm>
#include <charconv>

#include "ops/microsoft.h"

namespace redshank::ops {
namespace {

/// Some operators, and their attributes of each kind. Each field is a list with spaces in it. An
/// attribute that only some opsets have ends in their range: "axes:-12", "pads:2-10", "layout:14-".
struct Row {
  std::string_view operators;
  std::string_view integer{};
  std::string_view real{};
  std::string_view string{};
  std::string_view tensor{};
  std::string_view integers{};
  std::string_view reals{};
  std::string_view strings{};
};

constexpr Row kStandard[] = {
    {.operators = "Add And Div Equal Greater Less Mul Or Pow Sub Xor",
     .integer = "axis:-6 broadcast:-6"},
    {.operators = "AffineGrid", .integer = "align_corners"},
    {.operators = "ArgMax ArgMin", .integer = "axis keepdims select_last_index:12-"},
    {.operators = "Attention",
     .integer = "is_causal kv_num_heads left_window_size:25- q_num_heads qk_matmul_output_mode "
                "right_window_size:25- softmax_precision",
     .real = "scale softcap"},
    {.operators = "AveragePool",
     .integer = "ceil_mode:10- count_include_pad:7-",
     .string = "auto_pad",
     .integers = "dilations:19- kernel_shape pads strides"},
    {.operators = "BatchNormalization",
     .integer = "is_test:-6 spatial:-8 training_mode:14-",
     .real = "epsilon momentum"},
    {.operators = "Bernoulli", .integer = "dtype", .real = "seed"},
    {.operators = "BitCast", .integer = "to"},
    {.operators = "BitShift", .string = "direction"},
    {.operators = "BlackmanWindow HannWindow", .integer = "output_datatype periodic"},
    {.operators = "Cast", .integer = "saturate:19- to:6-", .string = "round_mode:24- to:-5"},
    {.operators = "CastLike", .integer = "saturate:19-", .string = "round_mode:24-"},
    {.operators = "CausalConvWithState", .integer = "dilation:29-", .string = "activation"},
    {.operators = "Celu Elu LeakyRelu SwiGLU Swish ThresholdedRelu", .real = "alpha"},
    {.operators = "CenterCropPad", .integers = "axes"},
    {.operators = "Clip", .real = "max:-10 min:-10"},
    {.operators = "Col2Im", .integers = "dilations pads strides"},
    {.operators = "Compress Concat Flatten Gather GatherElements Hardmax LogCumSumExp LogSoftmax "
                  "OneHot Scatter Softmax",
     .integer = "axis"},
    {.operators = "ConcatFromSequence", .integer = "axis new_axis"},
    {.operators = "ConstantOfShape", .tensor = "value"},
    {.operators = "Conv ConvInteger QLinearConv",
     .integer = "group",
     .string = "auto_pad",
     .integers = "dilations kernel_shape pads strides"},
    {.operators = "ConvTranspose",
     .integer = "group",
     .string = "auto_pad",
     .integers = "dilations kernel_shape output_padding output_shape pads strides"},
    {.operators = "CumProd CumSum", .integer = "exclusive reverse"},
    {.operators = "DFT", .integer = "axis:-19 inverse onesided"},
    {.operators = "DeformConv",
     .integer = "group offset_group",
     .integers = "dilations kernel_shape pads strides"},
    {.operators = "DepthToSpace", .integer = "blocksize", .string = "mode:11-"},
    {.operators = "DequantizeLinear", .integer = "axis:13- block_size:21- output_dtype:23-"},
    {.operators = "DequantizePacked",
     .integer = "output_dtype",
     .string = "format",
     .integers = "shape"},
    {.operators = "Dropout", .integer = "is_test:-6 seed:12-", .real = "ratio:-11"},
    {.operators = "Einsum", .string = "equation"},
    {.operators = "EyeLike", .integer = "dtype k"},
    {.operators = "GRU",
     .integer = "hidden_size layout:14- linear_before_reset:3- output_sequence:-6",
     .real = "clip",
     .string = "direction",
     .reals = "activation_alpha activation_beta",
     .strings = "activations"},
    {.operators = "GatherND", .integer = "batch_dims:12-"},
    {.operators = "GeGLU Gelu", .string = "approximate"},
    {.operators = "Gemm", .integer = "broadcast:-6 transA transB", .real = "alpha beta"},
    {.operators = "GlobalLpPool", .integer = "p:2-", .real = "p:-1"},
    {.operators = "GridSample", .integer = "align_corners", .string = "mode padding_mode"},
    {.operators = "GroupNormalization", .integer = "num_groups stash_type:21-", .real = "epsilon"},
    {.operators = "GroupedMatMul", .integer = "transB"},
    {.operators = "HammingWindow",
     .integer = "output_datatype periodic",
     .real = "alpha:29- beta:29-"},
    {.operators = "HardSigmoid", .real = "alpha beta"},
    {.operators = "ImageDecoder", .string = "pixel_format"},
    {.operators = "InstanceNormalization", .real = "epsilon"},
    {.operators = "IsInf", .integer = "detect_negative detect_positive"},
    {.operators = "LRN", .integer = "size", .real = "alpha beta bias"},
    {.operators = "LSTM",
     .integer = "hidden_size input_forget layout:14- output_sequence:-6",
     .real = "clip",
     .string = "direction",
     .reals = "activation_alpha activation_beta",
     .strings = "activations"},
    {.operators = "LayerNormalization RMSNormalization SimplifiedLayerNormalization",
     .integer = "axis stash_type",
     .real = "epsilon"},
    {.operators = "LinearAttention",
     .integer = "chunk_size kv_num_heads q_num_heads v_num_heads:29-",
     .real = "scale",
     .string = "update_rule"},
    {.operators = "LpNormalization", .integer = "axis p"},
    {.operators = "LpPool",
     .integer = "ceil_mode:18- p:2-",
     .real = "p:-1",
     .string = "auto_pad",
     .integers = "dilations:18- kernel_shape pads strides"},
    {.operators = "MaxPool",
     .integer = "ceil_mode:10- storage_order:8-",
     .string = "auto_pad",
     .integers = "dilations:10- kernel_shape pads strides"},
    {.operators = "MaxRoiPool", .real = "spatial_scale", .integers = "pooled_shape"},
    {.operators = "MaxUnpool", .integers = "kernel_shape pads strides"},
    {.operators = "MeanVarianceNormalization", .real = "epsilon:29-", .integers = "axes"},
    {.operators = "MelWeightMatrix", .integer = "output_datatype"},
    {.operators = "Mod", .integer = "fmod"},
    {.operators = "Multinomial", .integer = "dtype sample_size", .real = "seed"},
    {.operators = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
     .integer = "ignore_index",
     .string = "reduction"},
    {.operators = "NonMaxSuppression", .integer = "center_point_box"},
    {.operators = "Pack", .integer = "axis bits group_size output_type radix"},
    {.operators = "Pad",
     .real = "value:-10",
     .string = "mode",
     .integers = "paddings:-1 pads:2-10"},
    {.operators = "QuantizeLinear",
     .integer = "axis:13- block_size:21- output_dtype:21- precision:23- saturate:19-"},
    {.operators = "RNN",
     .integer = "hidden_size layout:14- output_sequence:-6",
     .real = "clip",
     .string = "direction",
     .reals = "activation_alpha activation_beta",
     .strings = "activations"},
    {.operators = "RandomNormal",
     .integer = "dtype",
     .real = "mean scale seed",
     .integers = "shape"},
    {.operators = "RandomNormalLike", .integer = "dtype", .real = "mean scale seed"},
    {.operators = "RandomUniform",
     .integer = "dtype",
     .real = "high low seed",
     .integers = "shape"},
    {.operators = "RandomUniformLike", .integer = "dtype", .real = "high low seed"},
    {.operators = "Range", .integer = "stash_type:27-"},
    {.operators = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
                  "ReduceProd ReduceSumSquare",
     .integer = "keepdims noop_with_empty_axes:18-",
     .integers = "axes:-17"},
    {.operators = "ReduceSum",
     .integer = "keepdims noop_with_empty_axes:13-",
     .integers = "axes:-12"},
    {.operators = "RegexFullMatch", .string = "pattern"},
    {.operators = "Reshape", .integer = "allowzero:14-", .integers = "shape:-4"},
    {.operators = "Resize",
     .integer = "antialias:18- exclude_outside:11-",
     .real = "cubic_coeff_a:11- extrapolation_value:11-",
     .string = "coordinate_transformation_mode:11- keep_aspect_ratio_policy:18- mode "
               "nearest_mode:11-",
     .integers = "axes:18-"},
    {.operators = "ReverseSequence", .integer = "batch_axis time_axis"},
    {.operators = "RoiAlign",
     .integer = "output_height output_width sampling_ratio",
     .real = "spatial_scale",
     .string = "coordinate_transformation_mode:16- mode"},
    {.operators = "RotaryEmbedding", .integer = "interleaved num_heads rotary_embedding_dim"},
    {.operators = "STFT", .integer = "onesided"},
    {.operators = "ScatterElements", .integer = "axis", .string = "reduction:16-"},
    {.operators = "ScatterND", .string = "reduction:16-"},
    {.operators = "Selu", .real = "alpha gamma"},
    {.operators = "SequenceEmpty", .integer = "dtype"},
    {.operators = "Shape", .integer = "end:15- start:15-"},
    {.operators = "Shrink", .real = "bias lambd"},
    {.operators = "Slice", .integers = "axes:-9 ends:-9 starts:-9"},
    {.operators = "SpaceToDepth", .integer = "blocksize", .string = "mode:28-"},
    {.operators = "Split", .integer = "axis num_outputs:18-", .integers = "split:-12"},
    {.operators = "SplitToSequence", .integer = "axis keepdims"},
    {.operators = "Squeeze Unsqueeze", .integers = "axes:-12"},
    {.operators = "StringNormalizer",
     .integer = "is_case_sensitive",
     .string = "case_change_action locale",
     .strings = "stopwords"},
    {.operators = "StringSplit", .integer = "maxsplit", .string = "delimiter"},
    {.operators = "TensorScatter", .integer = "axis", .string = "mode"},
    {.operators = "TfIdfVectorizer",
     .integer = "max_gram_length max_skip_count min_gram_length",
     .string = "mode",
     .integers = "ngram_counts ngram_indexes pool_int64s",
     .reals = "weights",
     .strings = "pool_strings"},
    {.operators = "TopK", .integer = "axis k:-9 largest:11- sorted:11-"},
    {.operators = "Transpose", .integers = "perm"},
    {.operators = "Trilu", .integer = "upper"},
    {.operators = "Unique", .integer = "axis sorted"},
    {.operators = "Unpack", .integer = "axis bits group_size radix"},
    {.operators = "Upsample",
     .real = "height_scale:-6 width_scale:-6",
     .string = "mode",
     .reals = "scales:7-8"},
};

constexpr Row kMl[] = {
    {.operators = "Binarizer", .real = "threshold"},
    {.operators = "CastMap", .integer = "max_map", .string = "cast_to map_form"},
    {.operators = "CategoryMapper",
     .integer = "default_int64",
     .string = "default_string",
     .integers = "cats_int64s",
     .strings = "cats_strings"},
    {.operators = "DictVectorizer", .integers = "int64_vocabulary", .strings = "string_vocabulary"},
    {.operators = "FeatureVectorizer", .integers = "inputdimensions"},
    {.operators = "Imputer",
     .integer = "replaced_value_int64",
     .real = "replaced_value_float",
     .integers = "imputed_value_int64s",
     .reals = "imputed_value_floats"},
    {.operators = "LabelEncoder",
     .integer = "default_int64",
     .real = "default_float:2-",
     .string = "default_string",
     .tensor = "default_tensor:4- keys_tensor:4- values_tensor:4-",
     .integers = "keys_int64s:2- values_int64s:2-",
     .reals = "keys_floats:2- values_floats:2-",
     .strings = "classes_strings:-1 keys_strings:2- values_strings:2-"},
    {.operators = "LinearClassifier",
     .integer = "multi_class",
     .string = "post_transform",
     .integers = "classlabels_ints",
     .reals = "coefficients intercepts",
     .strings = "classlabels_strings"},
    {.operators = "LinearRegressor",
     .integer = "targets",
     .string = "post_transform",
     .reals = "coefficients intercepts"},
    {.operators = "Normalizer", .string = "norm"},
    {.operators = "OneHotEncoder",
     .integer = "zeros",
     .integers = "cats_int64s",
     .strings = "cats_strings"},
    {.operators = "SVMClassifier",
     .string = "kernel_type post_transform",
     .integers = "classlabels_ints vectors_per_class",
     .reals = "coefficients kernel_params prob_a prob_b rho support_vectors",
     .strings = "classlabels_strings"},
    {.operators = "SVMRegressor",
     .integer = "n_supports one_class",
     .string = "kernel_type post_transform",
     .reals = "coefficients kernel_params rho support_vectors"},
    {.operators = "Scaler", .reals = "offset scale"},
    {.operators = "TreeEnsemble",
     .integer = "aggregate_function n_targets post_transform",
     .tensor = "leaf_weights membership_values nodes_hitrates nodes_modes nodes_splits",
     .integers = "leaf_targetids nodes_falseleafs nodes_falsenodeids nodes_featureids "
                 "nodes_missing_value_tracks_true nodes_trueleafs nodes_truenodeids tree_roots"},
    {.operators = "TreeEnsembleClassifier",
     .string = "post_transform",
     .tensor = "base_values_as_tensor:3- class_weights_as_tensor:3- "
               "nodes_hitrates_as_tensor:3- nodes_values_as_tensor:3-",
     .integers = "class_ids class_nodeids class_treeids classlabels_int64s nodes_falsenodeids "
                 "nodes_featureids nodes_missing_value_tracks_true nodes_nodeids nodes_treeids "
                 "nodes_truenodeids",
     .reals = "base_values class_weights nodes_hitrates nodes_values",
     .strings = "classlabels_strings nodes_modes"},
    {.operators = "TreeEnsembleRegressor",
     .integer = "n_targets",
     .string = "aggregate_function post_transform",
     .tensor = "base_values_as_tensor:3- nodes_hitrates_as_tensor:3- nodes_values_as_tensor:3- "
               "target_weights_as_tensor:3-",
     .integers = "nodes_falsenodeids nodes_featureids nodes_missing_value_tracks_true "
                 "nodes_nodeids nodes_treeids nodes_truenodeids target_ids target_nodeids "
                 "target_treeids",
     .reals = "base_values nodes_hitrates nodes_values target_weights",
     .strings = "nodes_modes"},
    {.operators = "ZipMap", .integers = "classlabels_int64s", .strings = "classlabels_strings"},
};

constexpr Row kPreview[] = {
    {.operators = "FlexAttention", .integer = "softmax_precision", .real = "scale"},
};

constexpr Row kMicrosoft[] = {
    {.operators = "Attention",
     .integer = "do_rotary num_heads past_present_share_buffer rotary_embedding_dim "
                "unidirectional",
     .real = "mask_filter_value scale",
     .integers = "qkv_hidden_sizes"},
    {.operators = "DequantizeLinear QLinearConcat QuantizeLinear", .integer = "axis"},
    {.operators = "DynamicQuantizeLSTM",
     .integer = "hidden_size input_forget",
     .real = "clip",
     .string = "direction",
     .reals = "activation_alpha activation_beta",
     .strings = "activations"},
    {.operators = "EmbedLayerNormalization", .integer = "mask_index_type", .real = "epsilon"},
    {.operators = "FusedConv",
     .integer = "group",
     .string = "activation auto_pad",
     .integers = "dilations kernel_shape pads strides",
     .reals = "activation_params"},
    {.operators = "FusedGemm",
     .integer = "transA transB",
     .real = "activation_alpha activation_beta activation_gamma alpha beta",
     .string = "activation"},
    {.operators = "FusedMatMul",
     .integer = "transA transB transBatchA transBatchB",
     .real = "alpha"},
    {.operators = "GatherBlockQuantized", .integer = "bits block_size gather_axis quantize_axis"},
    {.operators = "GroupQueryAttention",
     .integer = "causal do_rotary kv_cache_bit_width kv_num_heads local_window_size num_heads "
                "qk_output rotary_interleaved sliding_window_cache smooth_softmax",
     .real = "k_norm_epsilon q_norm_epsilon qk_norm_epsilon scale softcap",
     .string = "k_quant_type v_quant_type"},
    {.operators = "MatMulNBits", .integer = "K N accuracy_level bits block_size weight_prepacked"},
    {.operators = "MultiHeadAttention",
     .integer = "num_heads unidirectional",
     .real = "mask_filter_value scale"},
    {.operators = "MurmurHash3", .integer = "positive seed"},
    {.operators = "NhwcMaxPool",
     .integer = "ceil_mode",
     .string = "auto_pad",
     .integers = "dilations kernel_shape pads strides"},
    {.operators = "QAttention",
     .integer = "do_rotary num_heads past_present_share_buffer unidirectional",
     .real = "mask_filter_value scale"},
    {.operators = "QEmbedLayerNormalization SkipLayerNormalization "
                  "SkipSimplifiedLayerNormalization",
     .real = "epsilon"},
    {.operators = "QGemm SparseToDenseMatMul", .integer = "transA transB", .real = "alpha"},
    {.operators = "QLinearAveragePool",
     .integer = "ceil_mode channels_last count_include_pad",
     .string = "auto_pad",
     .integers = "kernel_shape pads strides"},
    {.operators = "QLinearConv",
     .integer = "channels_last group",
     .string = "auto_pad",
     .integers = "dilations kernel_shape pads strides"},
    {.operators = "QLinearGlobalAveragePool", .integer = "channels_last"},
    {.operators = "QLinearLeakyRelu QuickGelu", .real = "alpha"},
    {.operators = "QLinearSoftmax", .integer = "axis opset"},
    {.operators = "RotaryEmbedding",
     .integer = "interleaved is_packed_batching num_heads rotary_embedding_dim",
     .real = "scale"},
    {.operators = "Tokenizer",
     .integer = "mark mincharnum",
     .string = "pad_value tokenexp",
     .strings = "separators"},
};

std::span<const Row> rows_of(std::string_view domain) {
  if (domain.empty()) return kStandard;
  if (domain == kMlDomain) return kMl;
  if (domain == kPreviewDomain) return kPreview;
  if (domain == kMicrosoftDomain) return kMicrosoft;
  return {};
}

/// Removes and returns what comes before the separator, which is all of `rest` if it has none.
std::string_view take_until(char separator, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

bool lists(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    if (take_until(' ', list) == name) return true;
  }
  return false;
}

/// No digits leave `bound` as it is.
void read_bound(std::string_view digits, Index& bound) {
  std::from_chars(digits.data(), digits.data() + digits.size(), bound);
}

void append(std::string_view list, AttributeKind kind, std::vector<AttributeSpec>& specs) {
  while (!list.empty()) {
    std::string_view entry = take_until(' ', list);
    AttributeSpec spec{take_until(':', entry), kind};
    read_bound(take_until('-', entry), spec.first_opset);
    read_bound(entry, spec.last_opset);
    specs.push_back(spec);
  }
}

}  // namespace

std::vector<AttributeSpec> attribute_specs(const Definition& definition) {
  std::vector<AttributeSpec> specs;
  for (const Row& row : rows_of(definition.domain)) {
    if (!lists(row.operators, definition.name)) continue;
    append(row.integer, AttributeKind::Integer, specs);
    append(row.real, AttributeKind::Real, specs);
    append(row.string, AttributeKind::String, specs);
    append(row.tensor, AttributeKind::Tensor, specs);
    append(row.integers, AttributeKind::Integers, specs);
    append(row.reals, AttributeKind::Reals, specs);
    append(row.strings, AttributeKind::Strings, specs);
  }
  return specs;
}

}  // namespace redshank::ops
