-- A store of format 1 whose results_version is 2, as the last code of that format wrote it.
BEGIN TRANSACTION;
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, problem TEXT NOT NULL REFERENCES problems ON DELETE CASCADE, agent TEXT NOT NULL,
    description TEXT NOT NULL, fingerprint TEXT NOT NULL, failure TEXT, UNIQUE (problem, agent)
);
INSERT INTO "entries" VALUES(1,'MeanSign-v0','sprt,gap=0.1','{"spec": "sprt,gap=0.1", "guarantee": "heuristic: wrong with probability at most delta only if the true gap is at least the one it is told", "claims_delta": true, "is_built_in": true, "is_reference": false, "episodes": 4, "code": "sha256:0b95ce5cc3729d80d944203c"}','{"its spec": "sprt,gap=0.1"}',NULL);
INSERT INTO "entries" VALUES(2,'MeanSign-v0','ah-test','{"spec": "ah-test", "guarantee": "proved: wrong with probability at most delta if the noise is sigma-sub-Gaussian", "claims_delta": true, "is_built_in": true, "is_reference": false, "episodes": 4, "code": "sha256:0b95ce5cc3729d80d944203c"}','{"its spec": "ah-test"}',NULL);
INSERT INTO "entries" VALUES(3,'MeanSign-v0','betting-test','{"spec": "betting-test", "guarantee": "proved: wrong with probability at most delta if the rewards lie within the bounds", "claims_delta": true, "is_built_in": true, "is_reference": false, "episodes": 4, "code": "sha256:0b95ce5cc3729d80d944203c"}','{"its spec": "betting-test"}',NULL);
INSERT INTO "entries" VALUES(4,'MeanSign-v0','random','{"spec": "random", "guarantee": "heuristic: it ignores the rewards", "claims_delta": false, "is_built_in": true, "is_reference": false, "episodes": 4, "code": "sha256:0b95ce5cc3729d80d944203c"}','{"its spec": "random"}',NULL);
CREATE TABLE episodes (
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, episode INTEGER NOT NULL, samples INTEGER NOT NULL,
    outcome TEXT NOT NULL, answer, regret REAL NOT NULL, loss REAL NOT NULL, max_pulls INTEGER NOT NULL, gap REAL,
    h1 REAL, lower_bound REAL, precision REAL, shortfall REAL, allocation BLOB, PRIMARY KEY (entry, episode)
) WITHOUT ROWID;
INSERT INTO "episodes" VALUES(1,0,18,'correct',1,0.0,0.0,18,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(1,1,12,'correct',1,0.0,0.0,12,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(1,2,12,'correct',1,0.0,0.0,12,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(1,3,10,'correct',1,0.0,0.0,10,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(2,0,126,'correct',1,0.0,0.0,126,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(2,1,45,'correct',1,0.0,0.0,45,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(2,2,57,'correct',1,0.0,0.0,57,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(2,3,42,'correct',1,0.0,0.0,42,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(3,0,30,'correct',1,0.0,0.0,30,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(3,1,27,'correct',1,0.0,0.0,27,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(3,2,27,'correct',1,0.0,0.0,27,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(3,3,13,'correct',1,0.0,0.0,13,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(4,0,1,'correct',1,0.0,0.0,1,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(4,1,0,'correct',1,0.0,0.0,0,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(4,2,3,'wrong',-1,3.00000000000000044408e-01,1.0,3,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
INSERT INTO "episodes" VALUES(4,3,3,'correct',1,0.0,0.0,3,3.00000000000000044408e-01,NULL,1.37487271882091039994e+01,NULL,NULL,NULL);
CREATE TABLE problems (label TEXT PRIMARY KEY, description TEXT NOT NULL, fingerprint TEXT NOT NULL);
INSERT INTO "problems" VALUES('MeanSign-v0','{"env": "MeanSign-v0", "arguments": {"means": 0.8}, "problem": {"question": "sign", "n_arms": 1, "k": 1, "delta": 0.05, "epsilon": 0.0, "budget": 1000000, "cost": 0.001, "threshold": 0.5, "family": "bernoulli", "sigma": 0.5, "bounds": [0.0, 1.0], "fixed_budget": false}, "means": null, "reading": "", "family": "", "swept": {}, "is_tied": false, "has_lower_bound": true, "has_fixed_arms": true}','{"seed": 0, "question": "sign", "n_arms": "1", "k": "1", "delta": "0.05", "epsilon": "0.0", "budget": "1000000", "cost": "0.001", "threshold": "0.5", "family": "bernoulli", "sigma": "0.5", "bounds": "(0.0, 1.0)", "the means or the simulator": "sha256:2ac258e965f2f20b4609cf71"}');
CREATE TABLE run (description TEXT NOT NULL);
INSERT INTO "run" VALUES('{"title": "MeanSign-v0", "seed": 0, "suite": null, "track": null, "episodes": null, "version": "0.1.0", "results_version": 2}');
COMMIT;
PRAGMA user_version = 1;
