# Each mechanism, the measure that shows it, and the edit of one module that switches it off.

"Tsin: the colour likelihood":
  measure: IoU
  module: materials/appearance.py
  replace: "joint *= np.float32(colour_weight)"
  with: "joint *= 0"

"Tsin: the estimate of the light":
  measure: IoU, colour alone
  module: materials/posterior.py
  replace: "else problem.solve()"
  with: "else problem.score(problem.chart_starts()[1])"

"Tsin: starts from the colour chart":
  measure: IoU, colour alone
  module: materials/illumination.py
  replace: "for one in gains\n"
  with: "for one in gains[:0]\n"

"Tsin: shadow as a light":
  measure: IoU, colour alone
  module: materials/hypotheses.py
  replace: "    count = len("
  with: "    shadow = 0\n    count = len("

"Tsin: an intensity for each window":
  measure: IoU, fixed
  module: materials/illumination.py
  replace: "window_spread: float = 0.2"
  with: "window_spread: float = 1e-4"

"Tsin: the basis from the SVD":
  measure: IoU, fixed
  module: materials/training/basis.py
  replace: "len(even) < 2"
  with: "True"

"A penumbra":
  measure: IoU, colour alone
  module: materials/hypotheses.py
  replace: "0.25, 0.7], [1.0, 0.12, 0.75"
  with: "0, 0.7], [1.0, 0.12, 1"

"Haze in the light":
  measure: IoU, colour alone
  module: materials/posterior.py
  replace: "_HAZE_SPREAD = 0.2"
  with: "_HAZE_SPREAD = 1e-4"

"Each cell's variance":
  measure: IoU, colour alone
  module: materials/features.py
  replace: "cells[SHADING] = 0"
  with: "cells[SHADING] = cells[NOISE][np.isfinite(cells[NOISE])] = 0"

"Clipped values as bounds":
  measure: IoU, colour alone
  module: materials/features.py
  replace: "cells[SHADING] = 0"
  with: "cells[SHADING] = cells[NOISE][np.isinf(cells[NOISE])] = 0"

"Roughness":
  measure: IoU, colour alone
  module: materials/features.py
  replace: "= roughness(level),"
  with: "= 0,"

"Straightness":
  measure: IoU, colour alone
  module: materials/features.py
  replace: ", straightness(level)"
  with: ", 0"

"A prior on the row":
  measure: IoU, colour alone
  module: materials/posterior.py
  replace: "scene.layout is None"
  with: "True"

"Coherence":
  measure: IoU
  module: materials/inference.py
  replace: "= 6.0, 1.0, 0.15"
  with: "= 0.01, 1.0, 0.15"

"Guided upsampling":
  measure: IoU
  module: materials/refinement/upsampling.py
  replace: "if size > 1:"
  with: "if False:"

"The light taken out for the backbone":
  measure: IoU
  module: materials/appearance.py
  replace: "frame_input(image, sample)"
  with: "image.clip(0, 1).transpose(2, 0, 1)[None] ** 0.45"

"Features at stride 32":
  measure: IoU
  module: materials/appearance.py
  replace: "maps[32] @ projection"
  with: "0 * maps[32] @ projection"

"Zoomed and mirrored copies":
  measure: IoU
  module: materials/training/views.py
  replace: "is_labelled.any(), each, 1)"
  with: "is_labelled.any(), 0, 0)"

"Self-training":
  measure: IoU
  module: materials/training/head.py
  replace: "if not self_train or"
  with: "if True or"

"More samples of rare classes":
  measure: IoU
  module: materials/training/head.py
  replace: "_RARE_SHARE = 0.5"
  with: "_RARE_SHARE = 0"

"Pasted outliers":
  measure: Wrongly free
  module: materials/training/views.py
  replace: "outliers |= _paste(image,"
  with: "_paste(image.copy(),"

"The outliers' rim":
  measure: Wrongly free
  module: materials/appearance.py
  replace: "if with_rim:"
  with: "if False:"

"Weights by cross-validation":
  measure: Wrongly free
  module: materials/training/validation.py
  replace: "if not is_by_place(model) and"
  with: "if False and"

"Distance from prototypes":
  measure: IoU, no label 0
  module: materials/appearance.py
  replace: "_NOVELTY_STEP\n        novel"
  with: "_NOVELTY_STEP - 1e3\n        novel"

"The site map":
  measure: IoU, fixed
  module: materials/training/fitting.py
  replace: "and use_site_map"
  with: "and False"

"New edges as change":
  measure: IoU, fixed
  module: materials/site_map/change_odds.py
  replace: "return edges + "
  with: "return "

"Lost texture as change":
  measure: IoU, fixed
  module: materials/site_map/change_odds.py
  replace: "_TEXTURE_KEPT = 3,"
  with: "_TEXTURE_KEPT = 0,"

"Growing a change's rim":
  measure: IoU, fixed
  module: materials/site_map/changes.py
  replace: "Components(rim |"
  with: "Components(core.view(np.uint8) |"

"The frame's own spread of hue":
  measure: IoU, fixed
  module: materials/site_map/change_odds.py
  replace: "0.5, (0.2, 1.5)"
  with: "0.5, (1, 1)"

"Flare in the variance of hue":
  measure: IoU, fixed
  module: materials/site_map/change_odds.py
  replace: "_VEIL = 0.02"
  with: "_VEIL = 1e-9"

"Warmth of added light":
  measure: IoU, fixed
  module: materials/site_map/change_odds.py
  replace: "_F(0.06), _F(0.3)"
  with: "_F(0), _F(0)"

"Matas: the table for attention":
  measure: F1
  module: objects/attention/contrast_table.py
  replace: "_TABLE_WEIGHTS * np.log(ratio)"
  with: "np.random.default_rng(0).random(ratio.shape, \"f\")"

"Matas: attention, by colour alone":
  measure: F1, colour alone
  module: objects/regions/growing.py
  replace: "look_up(table, image)"
  with: "0 * look_up(table, image) + 1"

"Matas: patches assembled":
  measure: F1, colour alone
  module: objects/regions/search.py
  replace: "joint[anchor] * supports"
  with: "joint[anchor] * is_tried[anchor]; members[:] = -1"

"The light's correction by EM":
  measure: F1, colour alone
  module: objects/illumination/estimate.py
  replace: "self._precisions = np"
  with: "self._precisions = 1e6 * np"

"Objects in shade":
  measure: F1, colour alone
  module: objects/illumination/estimate.py
  replace: "_SHADE_SPREAD = 0.1,"
  with: "_SHADE_SPREAD = 1e-9,"

"One weight for like colours":
  measure: F1, colour alone
  module: objects/illumination/estimate.py
  replace: "trust / np.maximum(alike, 1)"
  with: "trust"

"A prior on shape":
  measure: F1, colour alone
  module: objects/regions/growing.py
  replace: "return shape / (1"
  with: "return 1 / (1"

"Edges grown by pixel":
  measure: F1, colour alone
  module: objects/masks.py
  replace: "    mask = _grow_edges("
  with: "    cells[cells < 0] = 0\n    mask = _grow_edges("

"Ranking by colour layout":
  measure: F1
  module: objects/windows/search.py
  replace: "rank_windows(Windows(pyramid, page), model.layout, wanted)"
  with: "page"

"Box regression":
  measure: F1
  module: objects/windows/search.py
  replace: "moved_by(corners, model.appearance.offsets(windows))"
  with: "corners.copy()"

"A second look":
  measure: F1
  module: objects/windows/search.py
  replace: "if again.any():"
  with: "if False:"

"Size as evidence":
  measure: F1
  module: objects/acquisition/training.py
  replace: "0.3, 1.0)"
  with: "0.3, 0)"

"A window's colour under the light":
  measure: F1
  module: objects/windows/search.py
  replace: "if self._colour:"
  with: "if False:"

"Synthetic distractors":
  measure: False finds
  module: objects/acquisition/training.py
  replace: "clutter=1"
  with: "clutter=0"

"Weights by variance":
  measure: Codes
  module: hdr/tables.py
  replace: "    terms = np.zeros("
  with: "    weights[:] = np.median(weights)\n    terms = np.zeros("

"Matching pixels after histograms":
  measure: Codes
  module: hdr/calibration/fit.py
  replace: ", match_pixels, match_pixels]"
  with: "]"

"A curve for each channel":
  measure: Codes
  module: hdr/calibration/fit.py
  replace: "fit_channel_shifts(samples, camera))"
  with: "camera)"

"Correcting stated times":
  measure: Codes
  module: hdr/exposure_check/check.py
  replace: "np.where(is_real, errors, 0)"
  with: "0 * errors"

"Sampling rare brightnesses":
  measure: Variance
  module: hdr/samples.py
  replace: "1 / np.bincount(strata)[strata]"
  with: "1"

"Noise factors by level":
  measure: Variance
  module: hdr/calibration/noise.py
  replace: "= np.kron("
  with: "= 1e6 * np.kron("

"Variance for misfit highlights":
  measure: Variance
  module: hdr/calibration/fit.py
  replace: "allow_for_misfit(samples, camera)"
  with: "camera"

"Crosstalk from clipped channels":
  measure: Variance
  module: hdr/calibration/outliers.py
  replace: "_crosstalk(samples, camera), 2"
  with: "1, 2"

"Measuring a bracket's noise":
  measure: Variance, as sRGB
  module: hdr/exposure_check/check.py
  replace: "if not len(known):"
  with: "if True:"

"Telling a wrong curve":
  measure: Variance, as sRGB
  module: hdr/exposure_check/check.py
  replace: "if len(slopes) < 3 or"
  with: "if True or"

"Ghost rejection":
  measure: Double edges
  module: hdr/fusion/ghosts.py
  replace: "disputed if uncovered is None else disputed | ("
  with: "disputed & False if uncovered is None else ("

"Alignment":
  measure: Double edges
  module: hdr/fusion/pipeline.py
  replace: "or not found.is_shaken"
  with: "or True"

"Our own PNG writer":
  measure: Time
  module: io/results.py
  replace: "quick_png import write_quick_png"
  with: "images import write_image as write_quick_png"
