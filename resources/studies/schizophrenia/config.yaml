# Schizophrenia (PGC 2014, GRCh37): 1 Mb around the lead of each of its 108 loci, with LD from 1000 Genomes, as in
# Hormozdiari et al. 2017. They do not name the population; this config takes the Europeans.
#
# The sheet's sample size is 4 / (1/35,476 + 1/46,839), from the cases and controls of the genome-wide statistics, as
# the header of the study's daner file gives them. The paper quotes the whole study's 36,989 and 113,075.
#
# Put these in data/, beside config/:
#   scz2.snp.results.txt.gz, scz2.regions/scz2.anneal.108.txt
#       Open: the study scz2014 at https://pgc.unc.edu/for-researchers/download-results/.
#       Its daner_PGC_SCZ52_0513a.hq2.gz can take the first file's place. Without the second, empty the sheet's `loci`,
#       and loci are found from the data.
#   1000G/EUR.GRCh37.chr{chrom}.pgen, with its .pvar and .psam
#       Open. The Europeans of 1000 Genomes; docs/studies.md has the commands that make it.
#       It has no chromosome X, whose loci get the status no_genotypes.

datasets: config/datasets.tsv

# The papers' own model, on each locus's 50 strongest variants. Without this line the default model runs.
# preset: paper

statistics:
  gwas_window: 500000
