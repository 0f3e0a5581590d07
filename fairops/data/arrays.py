from fairops.data.classes import favoring as favoring
