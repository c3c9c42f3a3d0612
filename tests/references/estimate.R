# Writes estimates.csv from the simulated files in this folder: Rscript estimate.R
# Rows are named as mhirt names them, on mhirt's scale, with delta-method standard errors.
suppressMessages({library(mirt); library(lme4)})

delta <- function(fit_name, f, at, covariance) {
  value <- f(at)
  jacobian <- sapply(seq_along(at), function(k) {
    step <- replace(numeric(length(at)), k, 1e-5)
    (f(at + step) - f(at - step)) / 2e-5
  })
  se <- sqrt(diag(jacobian %*% covariance %*% t(jacobian)))
  data.frame(fit = fit_name, name = names(value), estimate = round(value, 4), se = round(se, 4))
}

with_mirt <- function(fit_name, file, type) {
  y <- read.csv(file)
  y <- y[, grep("^A", names(y))]
  fit <- mirt(y, 1, type, SE = TRUE, TOL = 1e-6, verbose = FALSE)
  convert <- function(x) {
    x <- matrix(x, ncol = ncol(y))  # one column per item: the slope, then the intercepts
    intercepts <- x[-1, , drop = FALSE]
    if (type == "gpcm") intercepts <- diff(rbind(0, intercepts))
    locations <- -sweep(intercepts, 2, x[1, ], "/")
    labels <- if (type == "2PL") sprintf("difficulty[%s]", names(y)) else
      sprintf("step[%s,%d]", names(y)[col(locations)], row(locations))
    setNames(c(x[1, ], locations), c(sprintf("slope[%s]", names(y)), labels))
  }
  delta(fit_name, convert, extract.mirt(fit, "parvec"), vcov(fit))
}

with_glmer <- function(fit_name, file) {
  d <- read.csv(file)
  items <- grep("^A", names(d), value = TRUE)
  d$female <- d$female - mean(d$female)
  d$private <- d$private - mean(d$private)
  long <- data.frame(d[rep(seq_len(nrow(d)), length(items)), c("pupil", "school", "female", "private")],
                     item = rep(items, each = nrow(d)), y = unlist(d[items]))
  fit <- glmer(y ~ 0 + item + female + private + (1 | pupil) + (1 | school), long, binomial,
               control = glmerControl(optimizer = "bobyqa", calc.derivs = TRUE))
  convert <- function(x) {  # the two SDs, pupils' first, then the fixed effects
    fixed <- x[-(1:2)] / x[1]
    setNames(c(x[1], x[2]^2 / (x[1]^2 + x[2]^2), -head(fixed, -2), tail(fixed, 2)),
             c("slope[a]", "icc[school,a]", sprintf("difficulty[%s]", items),
               "effect[a,female]", "effect[a,private]"))
  }
  delta(fit_name, convert, c(getME(fit, "theta"), fixef(fit)), 2 * solve(fit@optinfo$derivs$Hessian))
}

write.csv(rbind(
  with_mirt("2pl", "binary.csv", "2PL"),
  with_mirt("gpcm", "ordered.csv", "gpcm"),
  with_mirt("grm", "ordered.csv", "graded"),
  with_glmer("1pl", "schools.csv")
), "estimates.csv", row.names = FALSE)
cat(R.version.string, "mirt", format(packageVersion("mirt")), "lme4", format(packageVersion("lme4")), "\n")
