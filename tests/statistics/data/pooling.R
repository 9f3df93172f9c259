# Writes pooling_expected.tsv. Run it in this folder.
library(metafor)

cases <- list(
  unlike = list(y = c(0.1, 0.9, 0.5, -0.2), se = c(0.15, 0.15, 0.15, 0.15)),
  agreeing = list(y = c(0.50, 0.52, 0.49), se = c(0.1, 0.2, 0.15)),
  two = list(y = c(0.2, 0.7), se = c(0.12, 0.12)),
  uneven = list(y = c(0.6, 0.3, 0.45), se = c(0.05, 0.3, 0.25))
)
rows <- lapply(names(cases), function(name) {
  y <- cases[[name]]$y
  se <- cases[[name]]$se
  usual <- rma(y, sei = se, method = "DL")
  knha <- rma(y, sei = se, method = "DL", test = "knha")
  # The means without each cohort, under the weights of the whole.
  weights <- weights(usual)
  without <- sapply(seq_along(y), function(i) weighted.mean(y[-i], weights[-i]))
  k <- length(y)
  jackknife <- sqrt((k - 1) / k * sum((without - coef(usual))^2))
  # metafor's own prediction interval has k - 1 degrees of freedom, or is normal.
  error <- max(usual$se, knha$se)
  ahead <- if (k > 2) coef(usual) + qt(0.975, k - 2) * sqrt(usual$tau2 + error^2) else NA
  data.frame(
    case = name, values = paste(y, collapse = ","), errors = paste(se, collapse = ","),
    value = coef(usual), between = usual$tau2, heterogeneity = usual$I2 / 100,
    usual_upper = usual$ci.ub, knha_upper = knha$ci.ub,
    jackknife_upper = coef(usual) + qt(0.975, k - 1) * jackknife, prediction_upper = ahead
  )
})
writeLines(paste("# metafor", packageVersion("metafor"), "under", R.version.string), "pooling_expected.tsv")
suppressWarnings(
  write.table(do.call(rbind, rows), "pooling_expected.tsv", sep = "\t", quote = FALSE, row.names = FALSE, append = TRUE)
)
