# A lean audit in R, as a speed baseline: Rscript by_hand.R DATA OUT_DIR FORMULA...
# It writes text and PNG files, and typesets nothing. Needs data.table, sandwich, lmtest and car.
for (package in c("data.table", "sandwich", "lmtest", "car")) suppressMessages(library(package, character.only = TRUE))
given <- commandArgs(trailingOnly = TRUE)
out <- given[2]
setDTthreads(percent = 100)
book <- as.data.frame(fread(given[1], stringsAsFactors = TRUE))
dir.create(out, showWarnings = FALSE)

five_fold_error <- function(model, logistic) {
  design <- model.matrix(model)
  outcome <- model.response(model.frame(model))
  squares <- sapply(split(seq_along(outcome), sample(rep_len(1:5, length(outcome)))), function(held) {
    refit <- if (logistic) glm.fit(design[-held, ], outcome[-held], family = binomial()) else lm.fit(design[-held, ], outcome[-held])
    score <- drop(design[held, ] %*% refit$coefficients)
    mean((outcome[held] - if (logistic) plogis(score) else score)^2)
  })
  sqrt(mean(squares))
}

draw <- function(model, number) {
  e <- as.vector(residuals(model))
  level <- as.vector(fitted(model))
  pictures <- list(list(qnorm(ppoints(e)), sort(e)), list(level, e), list(level, sqrt(abs(e))), list(as.vector(hatvalues(model)), e))
  thinned <- round(seq(1, length(e), length.out = min(length(e), 5000)))
  png(file.path(out, paste0("model", number, "-%d.png")), width = 600, height = 450)
  for (picture in pictures) plot(picture[[1]][thinned], picture[[2]][thinned], pch = ".")
  invisible(dev.off())
}

examine <- function(text, number) {
  specification <- as.formula(text)
  logistic <- uniqueN(book[[as.character(specification[[2]])]]) == 2
  model <- if (logistic) glm(specification, family = binomial, data = book) else lm(specification, data = book)
  results <- list(
    summary(model), coeftest(model, vcov. = vcovHC(model, type = if (logistic) "HC0" else "HC3")), vif(model),
    AIC(model), max(cooks.distance(model)), five_fold_error(model, logistic))
  if (!logistic) results <- c(results, list(bptest(model), resettest(model), durbinWatsonTest(as.vector(residuals(model)))))
  capture.output(results, file = file.path(out, paste0("model", number, ".txt")))
  draw(model, number)
  model
}

models <- unname(Map(examine, given[-(1:2)], seq_along(given[-(1:2)])))
capture.output(do.call(anova, models), file = file.path(out, "nested.txt"))
