# Prints the p of the joint log-rank and Peto test across the groups of survival_cohort.tsv.
# Run in this folder: Rscript crossing.R. test_crossing.py holds what R 4.2.2 printed.
library(survival)
d <- read.delim("survival_cohort.tsv")
for (column in c("group", "binary")) {
  test <- function(rho) survdiff(Surv(time, event) ~ d[[column]], d, rho = rho)
  sums <- function(rho) (test(rho)$obs - test(rho)$exp)[-1]
  # The covariance of the tests with weights 1 and S is the variance of the one with the root of S.
  block <- function(rho) test(rho)$var[-1, -1, drop = FALSE]
  covariance <- rbind(cbind(block(0), block(0.5)), cbind(block(0.5), block(1)))
  u <- c(sums(0), sums(1))
  cat(column, sprintf("%.10g", pchisq(u %*% solve(covariance, u), length(u), lower.tail = FALSE)), "\n")
}
