# HDL cholesterol, imputed by ImpG and with the LD of 1000 Genomes' Europeans, as in Hormozdiari et al. 2017.
# Their GWAS of "around 100,000" people is taken to be that of Teslovich et al. 2010. They downloaded it already
# imputed; here Osetra imputes it. Their text does not list its 37 loci, so loci are found from the data: to use your
# own, add a column `loci` to the sheet.
#
# Put these in data/, beside config/:
#   HDL_ONE_Europeans.tbl
#       Open: http://csg.sph.umich.edu/willer/public/lipids2010/. It has rsIDs but no positions.
#   jointGwasMc_HDL.txt.gz, only if you use the sheet's commented row in place of its first
#       Open: http://csg.sph.umich.edu/abecasis/public/lipids2013/. The same consortium's larger GWAS of 2013.
#   1000G/EUR.GRCh37.chr{chrom}.pgen, with its .pvar and .psam
#       Open. The Europeans of 1000 Genomes, with rsIDs; docs/studies.md has the commands that make it.

datasets: config/datasets.tsv

# The papers' own model, on each locus's 50 strongest variants. Without this line the default model runs.
# preset: paper

statistics:
  gwas_p: 5.0e-8
  gwas_window: 500000
  datasets:
    HDL: {impute: true}
