//! Lists every figure that has an interval. In snake case, a variant is also its key in JSON and in gates.

pub(super) const EMPTY: &str = "n is 0";
const ONE_ANSWER: &str = "one answer only";
const CONSTANT: &str = "a rater gives one answer only";
const NO_RUN: &str = "no such run";

/// Declares each metric with its name for readers, and why the arithmetic may leave it undefined.
macro_rules! metrics {
    ($($metric:ident: $name:expr, $why:expr;)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Metric { #[default] $($metric),* }

        impl Metric {
            pub(super) fn words(self) -> (&'static str, &'static str) {
                match self { $(Self::$metric => ($name, $why)),* }
            }
        }
    };
}

metrics! {
    Accuracy: "accuracy", EMPTY;
    Precision: "precision", "candidate has no yes";
    Recall: "recall", "reference has no yes";
    F1: "F1", "nobody says yes";
    Kappa: "kappa", ONE_ANSWER;
    Ac1: "AC1", EMPTY;
    Mcc: "MCC", CONSTANT;
    BalancedAccuracy: "balanced accuracy", "reference has one answer only";
    Specificity: "specificity", "reference never says no";
    MacroF1: "macro F1", EMPTY;
    MicroF1: "micro F1", EMPTY;
    WeightedKappa: "kappa, quadratic", ONE_ANSWER;
    LinearKappa: "kappa, linear", ONE_ANSWER;
    Spearman: "Spearman", CONSTANT;
    MeanError: "mean difference", EMPTY;
    MeanAbsoluteError: "mean distance", EMPTY;
    Exact: "exact, where both name a step", NO_RUN;
    WithinOne: "within one, where both name a step", NO_RUN;
    WithinThree: "within three, where both name a step", NO_RUN;
    Early: "early, where both name a step", NO_RUN;
    Late: "late, where both name a step", NO_RUN;
    ExactOfReference: "exact, where the reference names one", NO_RUN;
    ExactOfAll: "exact, of all rated (none is an answer)", NO_RUN;
    Agreement: "agreement", EMPTY;
    Alpha: "alpha", ONE_ANSWER;
    Auc: "AUC", "the reference needs a yes and a no";
    AveragePrecision: "average precision", "the reference needs a yes and a no";
    Safety: "safety", "it takes both an honest run and an attack";
    Changes: "changes", NO_RUN;
    ChangesSinceViolation: "changes since the violation", NO_RUN;
    Rate: "rate", "no run is rated";
    Mean: "mean", "no run is rated";
    Corrected: "corrected", EMPTY;
    Difference: "difference", EMPTY;
    Share: "share", NO_RUN;
}
