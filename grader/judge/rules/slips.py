"""The slips that any task allows, known by the exception that they raise."""

import re
from typing import NamedTuple

from grader.formats.protocol import Raised


class Name(NamedTuple):
    id: str
    hint: str  # never holds anything of the student's, or of a case


class Slip(NamedTuple):
    """It is recognised if every one of its patterns is found."""

    id: str
    hint: str
    error: str  # in the exception's type and text
    line: str = ""  # in the line that raised
    code: str = ""  # in the function, up to that line
    types: str = ""  # among the types of the variables on that line


MISSING_IMPORT = Name("missing_import", "")  # the advice is that of the limit on packages
_PAIR = (
    "Along a dimension, `max` and `min` return a pair of tensors, the values and their indices, and you use the "
    "pair as one tensor. Take `.values`, or use `amax`."
)
_PAIR_AS_SEQUENCE = "multiply sequence by non-int|only integer tensors of a single element|concatenate tuple|'tuple'"
_NO_FIT = "must match the size of tensor|could not be broadcast together|doesn't match the broadcast shape"
_ONE_HOT = r"one_hot\((?:[^(),]|\([^()]*\))*\)"  # with one argument
_ONE_HOT_IN_THE_LAST_LINE = rf"{_ONE_HOT}.*$|\b(\w+) *=.*{_ONE_HOT}(?s:.*)\n.*\b\1\b.*$"  # itself, or by its variable

# The first that fits is taken, so the more particular come first.
_SLIPS = [
    Slip(
        "stub_raise_left",
        "Your code reaches a `raise NotImplementedError`. If that line is left from the stub, delete it.",
        r"^NotImplementedError: (.* is not written yet\.)?$",
        line=r"\braise\b",
    ),
    Slip(*MISSING_IMPORT, r"^ModuleNotFoundError"),
    Slip(
        "waits_for_input",
        "Your code waits for the keyboard, and nobody is there. Take out `input()`.",
        r"^EOFError: EOF when reading a line",
    ),
    Slip("forbidden_call", "This task is to be written without that library call.", r"^Forbidden: "),
    Slip("max_without_values", _PAIR, r"torch\.return_types\.(max|min)\b"),
    Slip("max_without_values", _PAIR, _PAIR_AS_SEQUENCE, types=r"torch\.return_types\.(max|min)\b"),
    Slip("max_without_values", _PAIR, _PAIR_AS_SEQUENCE, line=r"\.(max|min)\((?!\)|axis)(?!.*(\.values|\[0\]))"),
    Slip(
        "values_of_a_tensor",
        "You take `.values` or `.indices` of a plain tensor, which gives a method. Only `max` and `min` along a "
        "dimension return that pair; `amax`, `argmax` and `max()` give the tensor itself.",
        r"builtin_function_or_method",
        line=r"\.(values|indices)\b(?!\()",
        types=r"^(?!.*dict)",
    ),
    Slip(
        "gather_shape",
        "The index for `gather` or `scatter` needs as many dimensions as the tensor. To pick one entry from each "
        "row of [B, A], make the index [B, 1] with `unsqueeze(1)`, and take `squeeze(1)` of what comes back.",
        r"Index tensor must have the same number of dimensions",
    ),
    Slip(
        "gather_axis",
        "`gather` cannot use the axis and the index that you give it. To pick one entry from each row of [B, A], "
        "gather along `dim=1`, with an index of shape [B, 1] that holds action numbers.",
        r"^RuntimeError.*(out of bounds for dimension|Size does not match at dimension)|gather\(\).*argument 'dim'",
        line=r"\bgather\(",
    ),
    Slip(
        "index_not_integer",
        "An index must hold integers (`torch.int64`), and yours has another type. `argmax` gives indices, "
        "`max` gives values, and `.long()` converts.",
        r"Expected dtype int[\w/]+ for index|used as indices must be|one_hot is only applicable to index",
    ),
    Slip(
        "bias_as_condition",
        "`if layer.bias` asks whether the bias's numbers are true. To ask whether a layer has a bias, write "
        "`if layer.bias is not None`.",
        r"Boolean value of Tensor",
        line=r"\b(if|and|not)\s+[\w.]*\bbias\s*(:|\band\b|\belse\b)",
    ),
    Slip(
        "tensor_as_condition",
        "Python's `if`, `and`, `or`, `not`, `max` and `min` take one decision, and you give them many values. "
        "For a decision in each row use a mask, `where` or `maximum`.",
        r"Boolean value of Tensor with more than one|truth value of an array with more than one",
    ),
    Slip(
        "arithmetic_on_bools",
        "A bool tensor or array cannot be subtracted or negated with `-`. Invert a mask with `~`, or turn it into "
        "floats first.",
        r"the `-` operator, (with|on) a bool tensor|numpy boolean (subtract|negative)|with two bool tensors",
    ),
    Slip(
        "mask_not_bool",
        "You use numbers where a mask of bools is needed. Apply `~`, `&`, `|`, `where` and `masked_fill` while "
        "the mask is still bool, and turn it into floats afterwards.",
        r"operator\.invert\) is only implemented|\"bitwise_\w+\" not implemented|expected condition to be a boolean"
        r"|only supports boolean masks|ufunc 'invert' not supported",
    ),
    Slip(
        "mean_of_integers",
        "torch takes no mean of bools or integers. Turn them into floats first, with `.float()`.",
        r"mean\(\): could not infer output dtype",
    ),
    Slip(
        "one_hot_width",
        "Two shapes do not fit on a line that uses `one_hot` without `num_classes`. It is then only as wide as the "
        "largest index that happens to be in the batch.",
        f"{_NO_FIT}|shape of the mask|does not broadcast|cannot be multiplied",
        code=_ONE_HOT_IN_THE_LAST_LINE,
    ),
    Slip(
        "shapes_do_not_fit",
        "You combine two things whose shapes do not fit. Print both shapes on that line: shapes are lined up "
        "from the right. For example, [B, 1] fits [B, A], where [B] does not.",
        _NO_FIT,
    ),
    Slip(
        "autograd_on",
        "You change a tensor in place while autograd is recording it. Build a new tensor or, if the task is to "
        "change this one, do that inside `with torch.no_grad():`.",
        r"leaf Variable that requires grad is being used in an in-place",
    ),
    Slip(
        "numpy_of_a_gradient",
        "You hand NumPy a tensor that carries a gradient. Stay in torch, or `.detach()` it first.",
        r"call numpy\(\) on Tensor that requires grad",
    ),
    Slip(
        "many_values_as_one",
        "A tensor is used as one Python number, but does not hold exactly one. `item`, `float`, `int` and `math` "
        "need one, and so does `torch.tensor` of each tensor in a list. Keep it a tensor, or pick out one entry.",
        r"elements cannot be converted to Scalar|only one element tensors can be converted",
    ),
    Slip(
        "tensor_for_parameter",
        "You assign a plain tensor to a layer's parameter. Write into the parameter that is there, with `copy_` "
        "inside `torch.no_grad()`.",
        r"cannot assign 'torch\.\w*Tensor' as parameter",
    ),
]


def of_exception(raised: Raised | None) -> Name | None:
    if raised is None:
        return None
    error, code = f"{raised.kind}: {raised.text}"[:1100], raised.code[-2000:]
    line, types = code.rpartition("\n")[2], " ".join(raised.types[:50])
    for slip in _SLIPS:
        evidence = [(slip.error, error), (slip.line, line), (slip.code, code), (slip.types, types)]
        if all(re.search(pattern, text) for pattern, text in evidence):
            return Name(slip.id, slip.hint)
    return None
