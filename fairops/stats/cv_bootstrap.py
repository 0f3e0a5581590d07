from fairops.stats.bootstrap import cv_bootstrap as cv_bootstrap
