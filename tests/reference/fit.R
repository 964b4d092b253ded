# R's answers for cases.py, which runs this script.
# Debian: r-cran-car r-cran-sandwich r-cran-lmtest r-cran-glmnet r-cran-proc r-cran-jsonlite
suppressMessages({library(car); library(sandwich); library(lmtest); library(splines); library(glmnet); library(jsonlite)})
invisible(Sys.setlocale("LC_COLLATE", "C"))  # audit sorts levels by code point, whatever the locale
folder <- commandArgs(TRUE)[1]
cases <- read_json(file.path(folder, "cases.json"))
read_data <- function(name) read.csv(file.path(folder, paste0(name, ".csv")), stringsAsFactors = TRUE)

fit_model <- function(formula, data, options) {
  data$.w <- if (is.null(options$weights)) 1 else data[[options$weights]]
  formula <- as.formula(formula)
  if (is.null(options$family) || options$family == "gaussian") return(lm(formula, data, weights = .w))
  family <- switch(options$family,
    binomial = binomial(if (is.null(options$link)) "logit" else options$link), poisson = poisson(), gamma = Gamma("log"))
  fit <- glm(formula, family, data, weights = .w, control = list(epsilon = 1e-15, maxit = 200))
  # glm() keeps the working weights of its last but one step, so it is restarted from its own answer.
  for (again in 1:30) fit <- glm(formula, family, data, weights = .w, start = coef(fit))
  fit
}

covariances <- function(fit, data, options) {
  used <- data[rownames(model.frame(fit)), ]
  found <- c(list(classical = vcov(fit)), sapply(paste0("HC", 0:3), function(type) vcovHC(fit, type), simplify = FALSE))
  if (!is.null(options$cluster)) found$cluster <- vcovCL(fit, used[[options$cluster]], type = "HC1")
  if (!is.null(options$time))
    found$HAC <- NeweyWest(fit, options$hac_lags, order.by = used[[options$time]], prewhite = FALSE, adjust = TRUE)
  found
}

reported <- function(options)
  if (!is.null(options$se)) options$se else if (!is.null(options$cluster)) "cluster" else if (!is.null(options$time)) "HAC" else "HC3"

answer <- function(case) {
  data <- read_data(case$data)
  options <- case$options
  fit <- fit_model(case$formula, data, options)
  linear <- !inherits(fit, "glm")
  vcovs <- covariances(fit, data, options)
  robust <- vcovs[[reported(options)]]
  df <- if (reported(options) == "cluster") length(unique(data[[options$cluster]])) - 1 else if (linear) fit$df.residual else Inf
  inflation <- suppressMessages(vif(fit))
  assign <- attr(model.matrix(fit), "assign")
  wald <- function(contrasts) {
    distance <- contrasts %*% coef(fit)
    statistic <- drop(t(distance) %*% solve(contrasts %*% robust %*% t(contrasts), distance)) / nrow(contrasts)
    pf(statistic, nrow(contrasts), df, lower.tail = FALSE)
  }
  smaller <- fit_model(case$smaller, data[rownames(model.frame(fit)), ], options)
  nested <- if (linear) anova(smaller, fit) else anova(smaller, fit, test = "LRT")
  embedding <- qr.solve(model.matrix(fit), model.matrix(smaller))
  found <- list(
    n = nobs(fit), estimates = coef(fit), se = lapply(vcovs, function(v) sqrt(diag(v))),
    p_values = coeftest(fit, robust, df = df)[, 4], ci_low = coefci(fit, vcov. = robust, df = df)[, 1],
    gvif = if (is.matrix(inflation)) inflation[, 1] else inflation,
    term_p_values = sapply(unique(assign[assign > 0]), function(term) wald(diag(length(assign))[assign == term, , drop = FALSE])),
    max_leverage = max(hatvalues(fit)), max_cooks_distance = max(cooks.distance(fit)),
    log_likelihood = as.numeric(logLik(fit)), deviance = deviance(fit),
    nested_statistic = if (linear) nested$F[2] else nested$Deviance[2] / summary(fit)$dispersion,
    nested_p = nested[2, ncol(nested)], nested_robust_p = wald(t(MASS::Null(embedding)))
  )
  if (!linear && !is.null(options$cluster)) found$default_cluster_se <- sqrt(diag(vcovCL(fit, data[[options$cluster]])))
  if (linear) {
    found$sigma <- sigma(fit)
    found$loo_rmse <- sqrt(weighted.mean((resid(fit) / (1 - hatvalues(fit)))^2, weights(fit)))
    if (is.null(fit$offset)) found$adj_r2 <- summary(fit)$adj.r.squared
    if (is.null(options$weights) && is.null(fit$offset)) {
      ordered <- if (is.null(options$time)) data else data[order(data[[options$time]]), ]
      formula <- as.formula(case$formula)
      found$tests <- lapply(
        list(breusch_pagan = bptest(formula, data = data), reset = resettest(formula, data = data),
             durbin_watson = dwtest(formula, data = ordered)),
        function(test) test$statistic)
    }
  }
  found
}

ranking <- function(case) {
  data <- read_data(case$data)
  curves <- lapply(case$scores, function(score)
    pROC::roc(data[[case$response]], eval(str2lang(score), data), direction = "<", quiet = TRUE))
  list(auc = sapply(curves, function(curve) as.numeric(curve$auc)), se = sqrt(sapply(curves, pROC::var)),
       p_value = pROC::roc.test(curves[[1]], curves[[2]], method = "delong")$p.value)
}

# glmnet divides a linear response by its standard deviation, which rescales the ridge part of the penalty.
penalised <- function(case) {
  frame <- model.frame(as.formula(case$formula), read_data(case$data))
  x <- model.matrix(as.formula(case$formula), frame)[, -1]
  y <- model.response(frame)
  strength <- if (case$family == "binomial") 1 / (case$C * length(y)) else case$alpha / (if (case$l1_ratio == 0) length(y) else 1)
  l1 <- strength * case$l1_ratio
  l2 <- strength * (1 - case$l1_ratio) * (if (case$family == "gaussian") sqrt(mean((y - mean(y))^2)) else 1)
  as.numeric(coef(glmnet(x, y, case$family, alpha = l1 / (l1 + l2), lambda = l1 + l2, thresh = 1e-22)))
}

write_json(list(plain = lapply(cases$plain, answer), penalised = lapply(cases$penalised, penalised),
                rankings = lapply(cases$rankings, ranking)),
           commandArgs(TRUE)[2], digits = NA, auto_unbox = TRUE, pretty = TRUE)
