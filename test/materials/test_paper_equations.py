"""Our closed forms against a literal reading of Tsin et al.'s equations 9-21, and against SciPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.linalg import inv
from scipy import stats

from bayes_color.materials import hypotheses as columns
from bayes_color.materials.features import (
    COLOUR,
    NOISE,
    PLANES,
    SHADING,
    TEXTURE,
    extract_features,
    grid_sample,
)
from bayes_color.materials.hypotheses import hypotheses
from bayes_color.materials.illumination import LightProblem, posterior
from bayes_color.materials.likelihood import normal_equations, weigh_sample
from bayes_color.materials.model import OVERCAST, SHADOW, SUN, LightClasses, Reflectances
from bayes_color.materials.posterior import light_problem
from bayes_color.materials.training.basis import choose_count, factorise
from bayes_color.materials.training.lights import fit_windows

N = 4
seeds = pytest.mark.parametrize("seed", range(4))


def mahalanobis(vector, covariance):
    return vector @ inv(covariance) @ vector


def lighting_matrix(beta):
    return np.kron(np.eye(3), beta[:, None])


def equation_9(sigma, rho, g, beta, m):
    misfit = rho - g * lighting_matrix(beta).T @ sigma
    return mahalanobis(misfit, m.noise) + mahalanobis(sigma - m.mu, m.spread)


def equation_10(rho, g, beta, m):
    b = lighting_matrix(beta)
    left = g**2 * b @ inv(m.noise) @ b.T + inv(m.spread)
    return inv(left) @ (g * b @ inv(m.noise) @ rho + inv(m.spread) @ m.mu)


def equations_11_to_14(rho, g, beta, m):
    b = lighting_matrix(beta)
    k3 = inv(m.noise / g**2 + b.T @ m.spread @ b)
    k1 = np.eye(3 * N) - m.spread @ b @ k3 @ b.T
    # The paper's equation 13 ends in one transpose too many.
    k2 = g * m.spread @ b @ (np.eye(3) - k3 @ b.T @ m.spread @ b)
    return k1 @ m.mu + k2 @ inv(m.noise) @ rho


def equation_15(g, rho, sigma, beta, m, mean, variance):
    return mahalanobis(rho - g * sigma.reshape(3, N) @ beta, m.noise) + (g - mean) ** 2 / variance


def equation_16(rho, sigma, beta, m, mean, variance):
    colour = sigma.reshape(3, N) @ beta
    above = mean + variance * rho @ inv(m.noise) @ colour
    return above / (1 + variance * mahalanobis(colour, m.noise))


def equation_17(beta, rhos, g, sigmas, m, mean, covariance):
    return sum(
        mahalanobis(rho - g * sigma.reshape(3, N) @ beta, m.noise)
        + mahalanobis(beta - mean, covariance)
        for rho, sigma in zip(rhos, sigmas, strict=True)
    )


def equations_19_and_20(rhos, g, sigmas, m, mean, precision):
    matrices = [sigma.reshape(3, N).T for sigma in sigmas]
    h = sum(precision + g**2 * s @ inv(m.noise) @ s.T for s in matrices)
    b = sum(
        precision @ mean + g * s @ inv(m.noise) @ rho for s, rho in zip(matrices, rhos, strict=True)
    )
    return h, b


def equation_21(*arguments):
    h, b = equations_19_and_20(*arguments)
    return inv(h) @ b


def material(seed, spread=0.004):
    """One Gaussian material, in the paper's terms and in ours, with a light and a colour of it."""
    rng = np.random.default_rng(seed)
    matrix = np.vstack([rng.uniform(0.2, 0.6, 3), rng.normal(0, 0.1, (N - 1, 3))])
    root = rng.normal(0, spread / N, (3 * N, 3 * N))
    m = SimpleNamespace(
        rng=rng,
        mu=matrix.T.ravel(),
        spread=root @ root.T + (spread / 10) ** 2 * np.eye(3 * N),
        noise=np.diag(rng.uniform(0.002, 0.004, 3) ** 2),
        beta=np.append(1, rng.normal(0, 0.3, N - 1)),
        g=rng.uniform(0.7, 1.5),
    )
    m.modes = Reflectances(
        np.zeros(1, int),
        np.ones(1),
        matrix[None].copy(),
        m.spread.reshape(3, N, 3, N).transpose(1, 0, 3, 2)[None].copy(),
        np.array([[[0.0, 1.0], [0.0, 1.0]]]),
        np.ones(1, bool),
    )
    m.parameters = np.concatenate([np.full(3, np.log(m.g)), m.beta[1:], np.zeros(N + 3)])
    m.colour = m.g * matrix.T @ m.beta
    m.rho = m.colour + rng.normal(0, 0.004, 3)
    return m


def as_cells(rhos, m, shading=0.0):
    cells = np.zeros((PLANES, 1, len(rhos)), np.float32)
    cells[COLOUR, 0], cells[SHADING] = np.log(rhos).T, shading
    cells[NOISE, 0] = (np.diag(m.noise) / m.colour**2)[:, None]
    return cells


def log_density(cells, table):
    gains, flat = np.zeros((2, 1, cells.shape[2]), np.float32), np.ones_like(cells[:1])
    return weigh_sample(cells, gains, table, flat, np.ones(1))[0]


def our_distance(m, shading=0.0):
    """The Mahalanobis distance inside the kernel's Student-t, from its fall below the peak."""
    table = hypotheses(m.modes, m.parameters, 0).table
    here, peak = (log_density(as_cells([rho], m, shading), table) for rho in (m.rho, m.colour))
    return 5 * np.expm1((peak - here) / 4)


@seeds
def test_the_literal_equations_minimise_their_costs(seed):
    m = material(seed)
    sigma = equation_10(m.rho, m.g, m.beta, m)
    assert equations_11_to_14(m.rho, m.g, m.beta, m) == pytest.approx(sigma, abs=1e-8)
    g = equation_16(m.rho, sigma, m.beta, m, 1, 0.01)
    beta = equation_21([m.rho], m.g, [sigma], m, m.beta, np.eye(N))
    for best, cost in (
        (sigma, lambda s: equation_9(s, m.rho, m.g, m.beta, m)),
        (g, lambda g: equation_15(g, m.rho, sigma, m.beta, m, 1, 0.01)),
        (beta, lambda b: equation_17(b, [m.rho], m.g, [sigma], m, m.beta, np.eye(N))),
    ):
        step = m.rng.normal(0, 1e-5, np.shape(best))
        assert min(cost(best + step), cost(best - step)) > cost(best)


@seeds
def test_our_distance_is_the_minimum_of_equation_9(seed):
    m = material(seed)
    sigma = equations_11_to_14(m.rho, m.g, m.beta, m)
    assert our_distance(m) == pytest.approx(equation_9(sigma, m.rho, m.g, m.beta, m), rel=0.04)


@seeds
def test_our_distance_is_where_the_alternation_of_sigma_and_g_ends(seed):
    m, spread = material(seed), 0.01
    g, variance = m.g, (spread * m.g) ** 2
    for _ in range(200):
        sigma = equations_11_to_14(m.rho, g, m.beta, m)
        g = equation_16(m.rho, sigma, m.beta, m, m.g, variance)
    cost = equation_9(sigma, m.rho, g, m.beta, m) + (g - m.g) ** 2 / variance
    assert our_distance(m, spread**2) == pytest.approx(cost, rel=0.04)


@seeds
def test_our_sums_are_equations_19_and_20(seed):
    m = material(seed, spread=1e-6)
    rhos = m.colour + m.rng.normal(2e-4, 1e-4, (50, 3))
    h, b = equations_19_and_20(rhos, m.g, [m.mu] * 50, m, m.beta, np.zeros((N, N)))
    under, ones = hypotheses(m.modes, m.parameters, 0), np.ones((1, 50), np.float32)
    our_h, our_b, _ = normal_equations(
        as_cells(rhos, m), np.zeros((2, 1, 50), np.float32), under.table, under.jacobian, ones
    )
    # We solve for a step, and near its peak a Student-t weighs each cell by (5 + 3) / 5.
    free = slice(3, N + 2)
    assert our_h[free, free] == pytest.approx(1.6 * h[1:, 1:], rel=0.02)
    assert our_b[free] == pytest.approx(1.6 * (b - h @ m.beta)[1:], rel=0.02, abs=1)


@seeds
def test_our_light_is_where_the_iteration_of_equations_11_and_21_ends(seed):
    m = material(seed)
    rhos = m.rng.multivariate_normal(m.colour, m.noise, 60)
    mean, covariance = np.eye(N)[0], np.diag([1e-10] + [1.0] * (N - 1))
    beta = mean
    for _ in range(60):
        sigmas = [equations_11_to_14(rho, m.g, beta, m) for rho in rhos]
        # Divided among the pixels, the prior counts once.
        beta = equation_21(rhos, m.g, sigmas, m, mean, inv(covariance) / len(rhos))

    vector, spread = np.append(m.parameters[:3], mean[1:]), np.diag([1e-10] * 3 + [1.0] * (N - 1))
    lights = LightClasses(np.full(3, 0.5), np.tile(vector, (3, 1)), np.tile(spread, (3, 1, 1)))
    lights.mean[SHADOW, :3] = -1
    flat = np.ones((1, 1, 60), np.float32)
    problem = LightProblem(m.modes, lights, as_cells(rhos, m), flat, np.ones(3), 60, 1e-6, 1e-6)
    scored = problem.score(problem.start(OVERCAST, vector[:3]))
    for _ in range(30):
        scored = problem.improve(scored)
    matrix = m.modes.mean[0]
    ours = np.append(1, scored.estimate.parameters[3 : N + 2])
    assert matrix.T @ ours == pytest.approx(matrix.T @ beta, rel=0.003)
    assert matrix.T @ ours != pytest.approx(matrix.T @ mean, rel=0.01)


@seeds
def test_the_jacobian_is_the_slope_of_the_mean(seed):
    m = material(seed)
    parameters = m.parameters + m.rng.normal(0, 0.05, len(m.parameters))
    slopes = [
        hypotheses(m.modes, parameters + step, 0.3).table[:, :3]
        - hypotheses(m.modes, parameters - step, 0.3).table[:, :3]
        for step in 0.002 * np.eye(len(parameters))
    ]
    jacobian = hypotheses(m.modes, parameters, 0.3).jacobian
    assert jacobian == pytest.approx(np.stack(slopes, axis=-1) / 0.004, abs=2e-3, rel=1e-3)


def scipy_densities(table, cell):
    for row in table.astype(float):
        scale = np.zeros((3, 3))
        scale[np.triu_indices(3)] = scale.T[np.triu_indices(3)] = row[3:9]
        colour = stats.multivariate_t(row[:3], scale + np.diag(cell[NOISE]), df=5).pdf(cell[COLOUR])
        centres, scales = row[columns.TEXTURE : columns.WEIGHT].reshape(2, 2).T
        yield row[columns.WEIGHT] * colour * stats.t.pdf(cell[TEXTURE], 3, centres, scales).prod()


def sample_problem(rig, count):
    sample = grid_sample(extract_features(rig.shoot(rig.view(9.0).irradiance, grey=0.08), 2), count)
    return light_problem(rig.scene, sample, np.ones(3), np.ones(len(rig.scene.lights)))


def test_the_posterior_is_bayes_rule_on_scipys_densities(rig):
    problem, priors = sample_problem(rig, 12), np.array([0.2, 0.3, 0.5])
    estimate, cells = problem.start(SUN, np.full(3, -0.7)), problem.sample
    table = hypotheses(problem.modes, estimate.parameters, estimate.shadow).table
    ours, _ = posterior(
        problem.modes, estimate, cells, np.repeat(priors[:, None], cells.shape[1], 1)
    )
    for y, x in np.ndindex(*cells.shape[1:]):
        densities = list(scipy_densities(table, cells[:, y, x]))
        joint = priors * np.bincount(table[:, columns.LABEL].astype(int), densities)
        assert ours[:, y, x] == pytest.approx(joint / joint.sum(), abs=2e-3)


def test_the_objective_is_the_stated_log_posterior(rig):
    problem = sample_problem(rig, 12)
    lights, cells = problem.lights, problem.sample.reshape(PLANES, -1).T

    def stated(estimate):
        table = hypotheses(problem.modes, estimate.parameters, estimate.shadow).table
        priors = estimate.proportions[table[:, columns.LABEL].astype(int)]
        fit = np.mean([np.log(priors @ list(scipy_densities(table, cell))) for cell in cells])
        vectors = zip(
            (estimate.light, SHADOW), estimate.parameters[:-1].reshape(2, -1), strict=True
        )
        return (
            problem.independent * fit
            + np.log(lights.weight[estimate.light])
            + sum(
                stats.multivariate_t(lights.mean[w], lights.covariance[w], df=4).logpdf(v)
                for w, v in vectors
            )
            + stats.norm.logpdf(estimate.parameters[-1], 0, problem.haze_spread)
        )

    first = problem.score(problem.start(OVERCAST, np.zeros(3)))
    second = problem.improve(problem.score(problem.start(SUN, np.full(3, -0.7))))
    gain = stated(second.estimate) - stated(first.estimate)
    assert second.objective - first.objective == pytest.approx(gain, abs=0.05)


def test_the_objective_never_falls_from_any_start(rig):
    problem = sample_problem(rig, 600)
    for start in problem.chart_starts():
        path = [problem.score(start)]
        for iteration in range(12):
            path.append(problem.improve(path[-1], windows=iteration % 4 == 3))
        # ScoredLight afresh, so that the check does not rest on what `improve` remembers.
        objectives = [problem.score(step.estimate).objective for step in path]
        assert np.diff(objectives).min() >= 0
        assert objectives[-1] > objectives[0] + 0.1


def test_a_clipped_value_counts_by_the_chance_of_exceeding_it():
    m = material(0, spread=0.05)
    table = hypotheses(m.modes, m.parameters, 0).table

    def chance(spreads):
        cells = as_cells([m.colour], m)
        cells[1] += spreads * np.sqrt(table[0, columns.COVARIANCE + 3])
        cells[NOISE][1] = np.inf
        return np.exp(log_density(cells, table))

    for spreads in (-2, 0, 1, 3):
        assert chance(spreads) / chance(-1e3) == pytest.approx(stats.t.sf(spreads, 4), rel=0.01)


@pytest.mark.parametrize("rank", [1, 3, 5])
def test_the_svd_finds_how_many_functions_made_the_colours(rank):
    rng = np.random.default_rng(rank)
    clean = 1 + rng.normal(0, 0.2, (21, rank - 1)) @ rng.normal(0, 0.2, (rank - 1, 900))
    lights, reflectances, errors = factorise(clean + rng.normal(0, 0.002, clean.shape))
    assert choose_count(errors, 21) == rank
    assert lights[:, :rank] @ reflectances[:rank] == pytest.approx(clean, abs=0.01)


def test_a_window_gives_back_its_light():
    rng = np.random.default_rng(0)
    light, spectral = rng.normal(0, 0.3, (5, 5)), rng.normal(0, 0.1, (5, 25, 2, 3))
    ratios = light[:, None, :3] + np.einsum("wi,wcia->wca", light[:, 3:], spectral)
    assert fit_windows(ratios, spectral, np.zeros((5, 5))) == pytest.approx(light, abs=0.01)
