# The regressions of `mhirt hlm` on TIMSS 2011 Austria, by lme4. Writes timss_hlm.csv.
library(lme4)
folder <- file.path(Sys.getenv("MHIRT_REFERENCE_DATA"), "timss2011_g4_aut")
d <- read.csv(file.path(folder, "data.csv"))
standard <- function(x) (x - mean(x)) / sqrt(mean((x - mean(x))^2))
sums <- rowSums(d[read.csv(file.path(folder, "items.csv"))$item], na.rm = TRUE)
d$raw <- ave(sums, d$IDBOOK, FUN = standard)
d$weight <- ave(d$TOTWGT, d$IDSCHOOL)
size <- 1 / mean(1 / table(d$IDSCHOOL))

one <- function(column) {
  d$y <- standard(d[[column]])
  model <- lmer(y ~ female + weight + (1 | IDSCHOOL), d)
  parts <- function(m) c(sigma(m)^2, VarCorr(m)$IDSCHOOL[1])
  v <- parts(model)
  null <- parts(lmer(y ~ 1 + (1 | IDSCHOOL), d))
  r2 <- function(n) 1 - (v[1] / n + v[2]) / (null[1] / n + null[2])
  cbind(c(fixef(model)[-1], v, v[2] / sum(v), r2(1), r2(size)), c(diag(vcov(model))[-1], rep(NA, 5)))
}

pooled <- function(outcome, columns) {
  fits <- sapply(columns, one, simplify = "array")
  m <- length(columns)
  between <- if (m > 1) apply(fits[, 1, ], 1, var) else 0
  means <- apply(fits, 1:2, mean)
  term <- c("female", "mean(TOTWGT)", "variance within", "variance between", "ICC",
            "R2 of persons", "R2 of clusters")
  data.frame(outcome, term, estimate = signif(means[, 1], 6),
             se = signif(sqrt(means[, 2] + (1 + 1 / m) * between), 6))
}

table <- rbind(pooled("file's values", sprintf("ASMMAT%02d", 1:5)), pooled("raw scores", "raw"))
write.csv(table, "timss_hlm.csv", row.names = FALSE, na = "")
