# Writes what R makes of survival_cohort.tsv to summaries_expected.tsv: medians, rates, follow-up and
# univariable Cox models. Run in this folder: Rscript summaries.R.
library(survival)
d <- read.delim("survival_cohort.tsv")
out <- file("summaries_expected.tsv", "w")
writeLines(paste0("# ", R.version.string, ", survival ", packageVersion("survival")), out)
put <- function(name, values) writeLines(paste(c(name, sprintf("%.12g", values)), collapse = "\t"), out)
curve <- function(time, event) survfit(Surv(time, event) ~ 1, conf.type = "log-log")
medians <- function(fit) summary(fit)$table[c("median", "0.95LCL", "0.95UCL")]

# The last two cohorts rest at exactly one half, and run out of patients.
cohorts <- c(list(d), split(d, d$group), list(data.frame(time = 1:8 * 4, event = 1)),
  list(data.frame(time = c(2, 5, 13, 14, 20), event = c(0, 1, 0, 0, 1))))
for (n in seq_along(cohorts)) with(cohorts[[n]], {
  rate <- summary(curve(time, event), times = 12)
  put(paste0("cohort_", n - 1), c(medians(curve(time, event)), medians(curve(time, 1 - event)),
    rate$n.risk, rate$surv, rate$lower, rate$upper))
})

d$age[1:7] <- NA
d$site <- relevel(factor(d$stratum), names(which.max(table(d$stratum))))
for (term in c("age", "group", "site")) {
  fit <- summary(coxph(as.formula(paste("Surv(time, event) ~", term)), d))
  for (row in rownames(fit$conf.int)) put(row, c(fit$n, fit$conf.int[row, c(1, 3, 4)], fit$coefficients[row, 5]))
}
close(out)
