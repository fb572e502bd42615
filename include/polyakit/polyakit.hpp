// The whole library. A program that needs one part compiles faster with that part's header alone.
#pragma once

#include <polyakit/combine/combine.hpp>
#include <polyakit/detail/survey/draws.hpp>
#include <polyakit/detail/survey/truncated_normal.hpp>
#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/sampler.hpp>
#include <polyakit/stats/summary.hpp>
#include <polyakit/urn/counts.hpp>
#include <polyakit/urn/urn.hpp>
