# Writes R's Cox models of survival_cohort.tsv, with strata, an offset and a ridge penalty.
# Run in this folder: Rscript cox_model.R.
library(survival)
d <- read.delim("survival_cohort.tsv")
exact <- coxph.control(eps = 1e-12, toler.chol = 1e-13)

rows <- lapply(c("efron", "breslow"), function(ties) {
  fit <- coxph(
    Surv(time, event) ~ ridge(x, age, binary, theta = 7, scale = FALSE) + offset(risk) + strata(stratum),
    d, ties = ties, control = exact
  )
  # A penalised fit's residuals ignore Efron's ties, so they come from a plain model at the same estimates.
  plain <- coxph(
    Surv(time, event) ~ x + age + binary + offset(risk) + strata(stratum),
    d, ties = ties, init = coef(fit), iter.max = 0
  )
  values <- c(coef(fit), plain$loglik[2], head(residuals(plain, "martingale"), 10))
  paste(c(ties, sprintf("%.12g", values)), collapse = "\t")
})
header <- paste(c("ties", "x", "age", "binary", "log_likelihood", paste0("residual_", 1:10)), collapse = "\t")
writeLines(
  c(paste0("# ", R.version.string, ", survival ", packageVersion("survival")), header, unlist(rows)),
  "cox_model_expected.tsv"
)
