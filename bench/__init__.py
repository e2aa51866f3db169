"""The scripts behind the measured figures. Run them from the root, as `python -m bench.NAME`.

speed/            `make bench`: times and memory, beside the peers and against the targets
accuracy/         `make accuracy`: tables, pictures and imports, beside float models
area/             `make peer`: the area of unrolled cores, beside HGQ2 + alkaid
estimator.py      fits and checks the size estimate
peers/            the peers' own environment, and the code that runs in it
calling.py        runs a function in another Python
timing.py         the clock of both sides
"""
