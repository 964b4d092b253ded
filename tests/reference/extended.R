# R's answers for extended.py, which runs this script.
# conda-forge: r-fixest r-mass r-statmod r-sandwich r-jsonlite
suppressMessages({library(fixest); library(sandwich); library(jsonlite)})
invisible(Sys.setlocale("LC_COLLATE", "C"))
folder <- commandArgs(TRUE)[1]
errors <- function(covariance) unname(sqrt(diag(covariance)))

absorbed <- function(formula, data, options) {
  fit <- feols(formula, data, weights = ~.w, fixef.tol = 1e-11, fixef.iter = 1e5, notes = FALSE)
  clustered <- vcov(fit, cluster = unlist(options$cluster), ssc = ssc(G.df = "conventional"), vcov_fix = FALSE)
  list(n = nobs(fit), estimates = unname(coef(fit)),
       se = list(classical = errors(vcov(fit, "iid")), HC1 = errors(vcov(fit, "hetero")), cluster = errors(clustered)),
       within_r2 = unname(r2(fit, "wr2")), deviance = sum(weights(fit) * resid(fit, na.rm = FALSE)^2, na.rm = TRUE))
}

generalised <- function(formula, data, options) {
  name <- if (is.null(options$family)) (if (grepl("cbind", deparse(formula)[1])) "grouped" else "gaussian") else options$family
  control <- glm.control(1e-14, 200)
  if (name == "gaussian") return(lm(formula, data))
  if (name == "negbin") {
    fit <- MASS::glm.nb(formula, data, weights = .w, control = glm.control(1e-12, 200))
    return(MASS::glm.nb(formula, data, weights = .w, start = coef(fit), init.theta = fit$theta, control = glm.control(1e-12, 200)))
  }
  family <- switch(name, tweedie = statmod::tweedie(options$power, 0), binomial = quasibinomial(), poisson = poisson(),
                   grouped = binomial(if (is.null(options$link)) "logit" else options$link))
  fit <- glm(formula, family, data, weights = .w, control = control)
  # glm() keeps the working weights of its last but one step, so it is restarted from its own answer.
  for (again in 1:30) fit <- glm(formula, family, data, weights = .w, start = coef(fit))
  fit
}

answer <- function(case) {
  data <- read.csv(file.path(folder, paste0(case$data, ".csv")), stringsAsFactors = TRUE)
  options <- case$options
  data$.w <- if (is.null(options$weights)) 1 else data[[options$weights]]
  if (grepl("|", case$formula, fixed = TRUE)) return(absorbed(as.formula(case$formula), data, options))
  fit <- suppressWarnings(generalised(as.formula(case$formula), data, options))
  found <- list(n = nobs(fit), estimates = unname(coef(fit)), deviance = deviance(fit), theta = fit$theta,
                se = list(classical = errors(vcov(fit)), HC1 = errors(vcovHC(fit, "HC1")), HC3 = errors(vcovHC(fit, "HC3"))))
  found$rstudent <- unname(rstudent(fit)[order(-cooks.distance(fit))[1:3]])
  if (!is.null(options$cluster)) {
    groups <- data[rownames(model.frame(fit)), unlist(options$cluster), drop = FALSE]
    found$se$cluster <- errors(vcovCL(fit, groups, type = "HC1"))
    if (!inherits(fit, "glm")) found$jackknife <- errors(vcovJK(fit, groups[[1]], center = "estimate"))
  }
  if (is.null(options$weights) || !is.null(fit$theta)) found$log_likelihood <- as.numeric(logLik(fit))
  Filter(function(value) !is.null(value) && !anyNA(value), found)
}

write_json(lapply(read_json(file.path(folder, "cases.json")), answer), commandArgs(TRUE)[2], digits = NA, auto_unbox = TRUE, pretty = TRUE)
