// The whole library. Unless a program links polyakit::compiled, it compiles faster with one part's header.
#pragma once

#include <polyakit/combine/combine.hpp>
#include <polyakit/exact/reduce.hpp>
#include <polyakit/sample/mass.hpp>
#include <polyakit/sample/sampler.hpp>
#include <polyakit/stats/summary.hpp>
#include <polyakit/urn/counts.hpp>
#include <polyakit/urn/urn.hpp>
