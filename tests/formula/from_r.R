# Writes the data and what R makes of each formula. Run it in this folder: Rscript from_r.R
library(splines)
set.seed(1)
simulate <- function(n, reach) {
  d <- data.frame(
    x = round(runif(n, 5 - reach, 5 + reach), 2), z = round(rnorm(n), 2), w = round(rexp(n) + 0.1, 2),
    k = sample(c(2, 4, 10), n, TRUE), g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("p", "q"), n, TRUE),
    flag = sample(c(TRUE, FALSE), n, TRUE), day = as.Date("2024-01-01") + sample(700, n), m = round(rnorm(n, 50, 9))
  )
  d$y <- round(20 + d$x + 2 * d$z + (d$g == "b") + rnorm(n), 2)
  d
}
train <- simulate(80, 3)
train$m[c(5, 17, 40)] <- NA
new <- simulate(6, 4.9)
new$x[1:2] <- c(0.2, 11.5)  # beyond both ends of the training range
write.csv(train, "train.csv", row.names = FALSE)
write.csv(new, "new.csv", row.names = FALSE)

formulas <- c(
  "y ~ 1", "y ~ x + g", "y ~ -1 + x", "y ~ x + 0", "y ~ 0 + g + h + x", "y ~ x + g - 1", "y ~ x + -1",
  "y ~ x * g", "y ~ g * h", "y ~ x * g * h", "y ~ x:g", "y ~ x:z", "y ~ g + g:h", "y ~ 0 + g:h", "y ~ 0 + g * x",
  "y ~ x:g + x", "y ~ (x + z + g)^2", "y ~ (x + z + w)^3 - x:z:w", "y ~ (x + z) * h", "y ~ x * z - z",
  "y ~ g / x", "y ~ g / h", "y ~ g / h / x", "y ~ g / (x + z) - 1", "y ~ x / g", "y ~ g + h %in% g",
  "y ~ .", "log(y) ~ . - day", "y ~ . - k + factor(k)", "y ~ (. - day - k - flag - w)^2", "y - z ~ x",
  "I(y / w) ~ x", "sqrt(y) ~ x", "y ~ x + offset(2 * z) + offset(log(w))",
  "y ~ factor(k)", "y ~ as.factor(k) * x", "y ~ k + factor(k):x", "y ~ relevel(factor(g), ref = 'b')",
  "y ~ relevel(factor(k), '10')", "y ~ factor(g, levels = c('c', 'a', 'b'))", "y ~ flag * x", "y ~ day",
  "y ~ as.numeric(flag) + as.numeric(day)", "y ~ I(day >= '2025-01-01')", "y ~ I(day > as.Date('2024-06-30'))",
  "y ~ I(x^2) + I(1/x) + I(x * z) + I(-z^2) + I(2^-z)", "y ~ I(2^w^0.5) + I(x - z - w) + I(x / w / 2)",
  "y ~ I(3 * m %% 7) + I(2 * m %/% 7) + I(-m %% 7)", "y ~ x + I(k %in% c(2, 10))", "y ~ I(2 * k %in% 1:4)",
  "y ~ I(k %% 3 %in% c(0, 1))", "y ~ I(x > 5) + I(g == 'b' & z < 0) + I(!flag | h != 'p')", "y ~ I(m > 50)",
  "y ~ I(!g %in% c('a', 'b'))", "y ~ (x > 5) * z", "y ~ I((x - 5) * (x > 5))", "y ~ I(flag == TRUE)",
  "y ~ log(x, 2) + log10(w) + log1p(w) + exp(z) + sqrt(x) + abs(z)", "y ~ log(w, base = 3) + sin(2 * pi * x / 12)",
  "y ~ pmax(x - 5, 0) + pmin(z, 1) + round(log(w), 1) + floor(x) + ceiling(z) + as.integer(3 * z)",
  "y ~ ifelse(z > 0, x, 0)", "y ~ ifelse(g == 'c', 'a', g)", "y ~ ifelse(is.na(m), 0, m) + is.na(m)",
  "y ~ cut(x, c(0, 4, 6, Inf))", "y ~ cut(m, breaks = c(-Inf, 45, 55, Inf), right = FALSE)",
  "y ~ cut(k, c(2, 4, 10), include.lowest = TRUE, labels = c('small', 'large'))",
  "y ~ poly(x, 3)", "y ~ poly(x, degree = 2, raw = TRUE)", "y ~ poly(x, 1, raw = T)", "y ~ poly(x, 2) * h",
  "y ~ poly(x, 2) + m", "y ~ poly(log(w), 2):poly(z, 2)", "y ~ poly(as.numeric(day), 4)",
  "y ~ bs(x)", "y ~ bs(x, df = 6)", "y ~ bs(x, 4, degree = 1)", "y ~ bs(x, knots = c(4, 6), degree = 2)",
  "y ~ bs(x, df = 5, Boundary.knots = c(3, 7))", "y ~ bs(m, df = 4)", "y ~ splines::bs(x, df = 4, intercept = FALSE)",
  "y ~ ns(x, 1)", "y ~ ns(x, 2)", "y ~ ns(x, df = 5)", "y ~ ns(x, knots = c(4, 6))", "y ~ ns(x, 3) + m",
  "y ~ ns(x, 3, Boundary.knots = c(3, 7))", "y ~ h * ns(x, 3)", "y ~ 0 + ns(x, 3)",
  "y ~ scale(x) * scale(z)", "y ~ scale(m)", "y ~ scale(x) + m", "scale(y) ~ x", "y ~ scale(x, scale = FALSE)",
  "y ~ scale(x, center = FALSE)", "y ~ scale(x, center = 5, scale = 2)", "y ~ scale(log(w))"
)
# predict() takes these summaries from the new rows, so only the fit is compared.
fit_only <- c(
  "y ~ I(x - mean(x)) + I((x - mean(x))^2)", "y ~ I((m - median(m, na.rm = TRUE)) / sd(m, na.rm = TRUE))",
  "y ~ I((x - min(x)) / (max(x) - min(x)))", "y ~ pmin(w, quantile(w, 0.9))", "y ~ cut(x, 4)", "y ~ I(scale(x)^2)",
  "y ~ as.numeric(day - min(day))", "y ~ I(day > median(day))"
)

joined <- function(values) paste(sprintf("%.12g", values), collapse = " ")
describe <- function(formula) {
  fit <- lm(as.formula(formula), train)
  data.frame(
    formula = formula, rows = nobs(fit), first_row = joined(model.matrix(fit)[1, ]), estimates = joined(coef(fit)),
    predictions = if (formula %in% fit_only) "" else joined(suppressWarnings(predict(fit, new)))
  )
}
write.csv(do.call(rbind, lapply(c(formulas, fit_only), describe)), "from_r.csv", row.names = FALSE)
