// The C functions of `fit` and `predict`, on a ridge regression whose answer is known.
#include <cmath>
#include <cstring>

#include "gamhal/handle.hpp"
#include "reml/models.hpp"

namespace gamhal::test {
namespace {

template <class Struct>
Struct sized() {
  Struct value{};
  value.size = sizeof value;
  return value;
}

void succeeds(gamhal_status status) {
  INFO(std::string(gamhal_last_message()));
  REQUIRE(status == GAMHAL_OK);
}

CONTRACT_TEST("a fit and a prediction through the C functions") {
  gamhal_device* device = nullptr;
  succeeds(make_handle(target.open(), &device));
  const Values x{1, 1, 1, 1, 0, 0, 0, 0};  // The second column is empty.
  const Values y{1, 2, 3, 4};
  const double one = 1;
  const gamhal_view x_view = gamhal_host_matrix(x.data(), 4, 2);
  const gamhal_view y_view = gamhal_host_matrix(y.data(), 4, 1);
  const gamhal_view ridge = gamhal_host_matrix(&one, 1, 1);
  auto term = sized<gamhal_term>();
  term.dense = &x_view;
  gamhal_plan* design = nullptr;
  succeeds(gamhal_design_create(device, 4, &term, 1, nullptr, &design));

  auto penalty = sized<gamhal_fit_penalty>();
  penalty.matrix = &ridge;
  penalty.lambda = 1;
  auto options = sized<gamhal_fit_options>();
  gamhal_status answer = 1;
  options.scale = 20;
  options.context = &answer;
  options.progress = [](void* context, const gamhal_fit_progress*) { return *static_cast<gamhal_status*>(context); };
  gamhal_fitted* fitted = nullptr;
  const auto attempt = [&] { return gamhal_fit(design, &y_view, nullptr, nullptr, &penalty, 1, &options, &fitted); };
  CHECK(attempt() == GAMHAL_INVALID_ARGUMENT);
  penalty.has_lambda = 1;
  CHECK((attempt() == GAMHAL_NOT_CONVERGED && fitted == nullptr));
  answer = 0;
  succeeds(attempt());

  auto summary = sized<gamhal_fit_summary>();
  auto warning = sized<gamhal_fit_warning>();
  succeeds(gamhal_fitted_summary(fitted, &summary));
  succeeds(gamhal_fitted_warning(fitted, 0, &warning));
  CHECK((summary.observations == 4 && summary.scale == 20 && summary.dropped_count == 1 && summary.dropped[0] == 1));
  CHECK((warning.kind == GAMHAL_WARNING_DROPPED_COLUMNS && std::strstr(warning.message, "column 2") != nullptr));
  CHECK(gamhal_fitted_warning(fitted, 1, &warning) == GAMHAL_INVALID_ARGUMENT);

  const std::vector<Values> parts{{2, 0},         {1},          {0.8, 0},     {0.96, 0},   {4, 0, 0, 0}, {4, 0, 0, 0},
                                  {3.2, 0, 0, 0}, {4, 0, 0, 0}, {2, 2, 2, 2}, {1, 1, 1, 1}};
  for (int part = 0; part < std::ssize(parts); ++part) {
    Values found(parts[part].size());
    const Index cols = part >= GAMHAL_FIT_COVARIANCE && part <= GAMHAL_FIT_GRAM ? 2 : 1;
    const gamhal_view out = gamhal_host_matrix(found.data(), std::ssize(found) / cols, cols);
    succeeds(gamhal_fitted_get(fitted, part, &out));
    expect_close(found, parts[part], 1e-14, "a part");
    gamhal_buffer* buffer = nullptr;
    succeeds(gamhal_buffer_create(device, GAMHAL_F64, out.rows, out.cols, 1, &buffer));
    succeeds(gamhal_fitted_get(fitted, part, gamhal_buffer_view(buffer)));
    std::ranges::fill(found, -1);
    succeeds(gamhal_download(device, gamhal_buffer_view(buffer), &out));
    expect_close(found, parts[part], 1e-14, "a part on the device");
    gamhal_buffer_destroy(buffer);
  }
  CHECK(gamhal_fitted_get(fitted, GAMHAL_FIT_EDF, &y_view) == GAMHAL_INVALID_ARGUMENT);

  Values both(8);
  const gamhal_view values = gamhal_host_matrix(both.data(), 4, 1);
  const gamhal_view errors = gamhal_host_matrix(&both[4], 4, 1);
  auto choices = sized<gamhal_predict_options>();
  choices.offset = &y_view;
  succeeds(gamhal_predict(design, fitted, &choices, &values, &errors));
  expect_close(both, {3, 4, 5, 6, 2, 2, 2, 2}, 1e-14, "the prediction");
  gamhal_device_destroy(device);
  gamhal_plan_destroy(design);
  gamhal_fitted_destroy(fitted);
}

}  // namespace
}  // namespace gamhal::test
