# From the model that mgcv has set up to the library's Design and penalties. The indices here count from 0.

describe_design <- function(setup, tridiagonal) {
  indices <- as.matrix(setup$kd)
  if (!is.integer(indices)) storage.mode(indices) <- "integer"
  list(
    indices = indices, terms = lapply(seq_along(setup$ts), describe_term, setup),
    dropped = as.integer(setup[["drop"]]) - 1L, tridiagonal = tridiagonal
  )
}

describe_term <- function(term, setup) {
  name <- names(setup$ts)[term]
  if (name == "(Intercept)") return(list(name = name, marginals = list()))
  count <- setup$dt[term]
  constraint <- setup$qc[term]
  # A sum-to-zero term is any `by` variable, then the factors to contrast, then the smooth.
  contrasted <- if (constraint < 0) count - seq_len(setup$v[[term]][1])
  marginals <- lapply(seq_len(count), function(place) {
    marginal <- setup$ts[term] + place - 1
    sets <- setup$ks[marginal, ]
    list(
      table = as_doubles(setup$Xd[[marginal]]), first_set = sets[[1]] - 1, sets = sets[[2]] - sets[[1]],
      sum_to_zero = place %in% contrasted
    )
  })
  list(name = name, marginals = marginals, reflector = if (constraint > 0) as.double(setup$v[[term]]))
}

# In mgcv, log(lambda) = L log(sp) + lsp0. Gives the sp of each penalty, or NA where its lambda is fixed.
parameters_of <- function(setup) {
  map <- setup[["L"]]
  if (is.null(map)) map <- diag(length(setup$lsp0))
  if (nrow(map) != length(setup[["S"]])) refuse("a smooth whose penalty is not linear in its sp is not supported")
  vapply(seq_len(nrow(map)), function(penalty) {
    used <- which(map[penalty, ] != 0)
    if (length(used) == 0) return(NA_integer_)
    if (length(used) > 1 || map[penalty, used] != 1 || setup$lsp0[penalty] != 0) {
      refuse("the L of ", names(setup$lsp0)[penalty], " is not supported: each penalty must have one sp, as it is")
    }
    used
  }, 0L)
}

describe_penalties <- function(setup, parameters) {
  lapply(seq_along(parameters), function(penalty) {
    owner <- match(parameters[penalty], parameters)
    fixed <- is.na(parameters[penalty])
    matrix <- as_doubles(as.matrix(setup[["S"]][[penalty]]))
    list(
      name = names(setup$lsp0)[penalty], first = setup$off[penalty] - 1, matrix = matrix,
      rank = known_rank(setup, penalty),
      lambda = if (fixed) exp(setup$lsp0[[penalty]]), shares = if (!fixed && owner < penalty) owner - 1
    )
  })
}

# The library estimates a rank that is not given, but can miss the least eigenvalues if knots are very uneven. mgcv's
# rank is exact for a term's only penalty, unless it has been through a product or a side constraint.
known_rank <- function(setup, penalty) {
  first <- setup$off[penalty]
  smooth <- Find(function(term) term$first.para == first, setup$smooth)
  plain <- !inherits(smooth, "tensor.smooth") && is.null(attr(smooth, "del.index"))
  if (plain && sum(setup$off == first) == 1) setup$rank[penalty]
}
