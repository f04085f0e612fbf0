"""Infers from a score's name whether lower values are better."""

import re

# Each is matched against whole words of a name, in lower case and joined by spaces.
_LOSS = re.compile(
    r"\b(\w*loss(es)?|\w*errors?|err|[nr]{0,2}msl?e|rmsse|rmspe|mspe|[nr]?mae|medae|[sw]?mape|wape"
    r"|mase|mad|rss|sse|wer|cer|eer|ece|fpr|fnr|fid|crps|wql|nll|ppl|aic|bic|brier|pinball|deviance"
    r"|perplexity|(cross ?)?entropy|misclassification|regret|risk|cost|distance|divergence|rank"
    r"|(run|wall|cpu|fit|train)?time|duration|latency|elapsed|seconds|secs?|ms|memory"
    r"|false (positive|negative)s?)\b"
)
_GAIN = re.compile(
    r"\b(acc|accuracy|(roc|pr)?auc|auroc|aupr|auprc|f ?(1|beta|score|measure)|r ?(2|²|squared)"
    r"|precision|recall|sensitivity|specificity|kappa|mcc|gini|lift|ndcg|map|mrr|reciprocal|bleu"
    r"|rouge|iou|dice|psnr|ssim|(log ?)?likelihood|correlation|concordance|explained|reward|profit"
    r"|throughput|speedup|gain|improvement|reduction|skill)\b"
)
_NEGATED = re.compile(r"\b(neg|negative|negated|minus)\b")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def is_loss(name: str) -> bool | None:
    """True for a name such as test_rmse, False for AUC or neg_log_loss, and None if unknown."""
    words = _WORD_BREAK.sub(" ", name).lower()
    has_loss, has_gain = bool(_LOSS.search(words)), bool(_GAIN.search(words))
    if has_loss == has_gain:
        return None
    return has_loss != bool(_NEGATED.search(_LOSS.sub("", words)))
