# Writes R's score tests of terms added to a stratified Cox model of survival_cohort.tsv.
# Run in this folder: Rscript adjusted_score.R.
library(survival)
d <- read.delim("survival_cohort.tsv")

# Started at the null model's estimates and not iterated, coxph reports the score test of the added terms.
added <- function(null, terms, count) {
  start <- c(coef(coxph(null, d)), rep(0, count))
  coxph(update(null, paste(". ~ . +", terms)), d, init = start, iter.max = 0)
}
alone <- Surv(time, event) ~ strata(stratum)
adjusted <- Surv(time, event) ~ x + age + strata(stratum)
groups <- added(adjusted, "factor(group)", 2)
step <- colSums(residuals(groups, "score")) %*% groups$var
values <- c(
  alone = added(alone, "risk", 1)$score, adjusted = added(adjusted, "risk", 1)$score,
  groups_p = pchisq(groups$score, 2, lower.tail = FALSE),
  setNames((step / sqrt(diag(groups$var)))[3:4], c("group_1_z", "group_2_z"))
)
writeLines(
  c(paste0("# ", R.version.string, ", survival ", packageVersion("survival")), sprintf("%s\t%.12g", names(values), values)),
  "adjusted_score_expected.tsv"
)
