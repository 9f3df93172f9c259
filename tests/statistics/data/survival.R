# Simulates survival_cohort.tsv and writes what R's survival package makes of it to survival_expected.tsv.
# Run in this folder: Rscript survival.R. The first line of the second file names the versions.
library(survival)
set.seed(1)

# Times are coarse, so that events tie with each other and with censorings. Scores tie too.
n <- 120
d <- data.frame(
  x = round(rnorm(n), 3), age = round(rnorm(n, 60, 10)), group = sample(0:2, n, TRUE),
  binary = rbinom(n, 1, 0.4), stratum = sample(0:2, n, TRUE)
)
d$risk <- round(0.7 * d$x + 0.4 * d$group, 1)
event_time <- floor(rexp(n, exp(d$risk) / 25))
follow_up <- floor(runif(n, 0, 40))
d$time <- pmin(event_time, follow_up)
d$event <- as.integer(event_time <= follow_up)
write.table(d, "survival_cohort.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
y <- Surv(d$time, d$event)
horizon <- 12

out <- file("survival_expected.tsv", "w")
writeLines(paste0("# ", R.version.string, ", survival ", packageVersion("survival")), out)
put <- function(name, values) writeLines(paste(c(name, sprintf("%.12g", values)), collapse = "\t"), out)
ratios <- function(fit) with(summary(fit), cbind(conf.int[, c(1, 3, 4), drop = FALSE], coefficients[, 5]))

for (column in c("x", "age", "binary")) {
  fit <- coxph(y ~ d[[column]])
  put(paste0("cox_", column), c(ratios(fit), summary(fit)$sctest["pvalue"]))
}

groups <- survdiff(y ~ group, d)
put("observed", groups$obs)
put("expected", groups$exp)
put("logrank_p", pchisq(groups$chisq, 2, lower.tail = FALSE))
two <- survdiff(y ~ binary, d)
put("two_groups", c((two$obs / two$exp)[2] / (two$obs / two$exp)[1], pchisq(two$chisq, 1, lower.tail = FALSE)))
stratified <- survdiff(y ~ group + strata(stratum), d)
put("stratified_logrank_p", pchisq(stratified$chisq, 2, lower.tail = FALSE))
put("stratified_c", concordance(y ~ risk + strata(stratum), d, reverse = TRUE)$concordance)
score <- c(0, 0.5, 1)
put("trend_z", sum(score * rowSums(stratified$obs - stratified$exp)) / sqrt(score %*% stratified$var %*% score))

put("harrell_c", concordance(y ~ risk, d, reverse = TRUE)$concordance)
weight <- 1 + seq_len(n) %% 3
put("weighted_c", concordance(y ~ risk, d, weights = weight, reverse = TRUE)$concordance)
put("uno_c", concordance(y ~ risk, d, timewt = "n/G2", ymax = horizon + 0.5, reverse = TRUE)$concordance)
put("censoring_weights", n * rttright(y ~ 1, d, times = horizon + 0.5) / sum(rttright(y ~ 1, d, times = horizon + 0.5)))

breslow <- coxph(y ~ risk, d, ties = "breslow", init = 1, iter.max = 0)
curves <- survfit(breslow, newdata = data.frame(risk = c(-1, 0, 2)))
put("event_probability", 1 - summary(curves, times = horizon)$surv)

km <- summary(survfit(y ~ 1, conf.type = "log-log"), times = horizon)
put("kaplan_meier", c(km$n.risk, km$surv, km$lower, km$upper))

adjusted <- coxph(Surv(time, event) ~ x + age + factor(group) + strata(stratum), d)
put("adjusted", t(ratios(adjusted)))
put("proportional_p", cox.zph(adjusted)$table[, "p"])

put("chi_square_p", chisq.test(d$group, d$binary)$p.value)
put("kruskal_p", kruskal.test(d$risk, d$group)$p.value)
close(out)
