# A random slope on PISA 2009, and three levels on TIMSS 2011, by lme4. Writes structures.csv.
library(lme4)
long <- function(name, columns) {
  folder <- file.path(Sys.getenv("MHIRT_REFERENCE_DATA"), name)
  d <- read.csv(file.path(folder, "data.csv"))
  items <- read.csv(file.path(folder, "items.csv"))$item
  na.omit(data.frame(d[rep(seq_len(nrow(d)), length(items)), columns],
                     item = rep(items, each = nrow(d)), y = unlist(d[items])))
}
rows <- function(data, fit, effects) {
  parts <- as.data.frame(VarCorr(fit))
  name <- c(effects, trimws(gsub("NA", "", paste(parts$grp, parts$var1, parts$var2))))
  se <- c(sqrt(diag(vcov(fit)))[effects], rep(NA, nrow(parts)))
  data.frame(data, name, estimate = signif(c(fixef(fit)[effects], parts$vcov), 5), se = signif(se, 5))
}

pisa <- long("pisa2009_math_aut", c("idstud", "idschool", "female", "hisei", "migra"))
pisa$female <- pisa$female - mean(pisa$female)
slope <- glmer(y ~ 0 + item + female + hisei + migra + (1 | idstud) + (1 + female | idschool),
               pisa, binomial, control = glmerControl("bobyqa"))

timss <- long("timss2011_g4_aut", c("IDSTUD", "IDCLASS", "IDSCHOOL", "female"))
levels <- glmer(y ~ female + (1 | IDSTUD) + (1 | item) + (1 | IDCLASS) + (1 | IDSCHOOL), timss,
                binomial, control = glmerControl("nloptwrap", calc.derivs = FALSE))

table <- rbind(rows("pisa", slope, c("female", "hisei", "migra")), rows("timss", levels, "female"))
write.csv(table, "structures.csv", row.names = FALSE, na = "")
